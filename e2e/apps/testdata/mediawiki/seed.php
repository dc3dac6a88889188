<?php
// Fills the wiki in the current folder: php seed.php.
// It gets the users Vecino1 to Vecino12 and the pages "Pueblo 1" to "Pueblo 24", of which the first four have two revisions.
require getcwd() . '/maintenance/Maintenance.php';

class Seed extends Maintenance
{
    public function execute()
    {
        $this->getDB(DB_PRIMARY)->query('create table outbox (recipient text, subject text)');
        foreach (range(1, 12) as $n) {
            User::createNew("Vecino$n", ['email' => "vecino$n@example.com"]);
        }
        $admin = User::newFromName('Admin');
        $admin->setEmail('admin@example.com');
        $admin->saveSettings();

        $text = "El mercado abre el sábado en la plaza mayor.\n\n== Barrios ==\n" .
            "{| class=\"wikitable sortable\"\n! Barrio !! Vecinos\n|-\n| Norte || 310\n|-\n| Centro || 120\n|}\n\n" .
            "== Fiestas ==\nSon en agosto.\n\n[[Categoría:Pueblos]]";
        foreach (range(1, 24) as $n) {
            $this->edit("Pueblo $n", 'Admin', $text);
        }
        foreach (range(1, 4) as $n) {
            $this->edit("Pueblo $n", 'Vecino1', str_replace('sábado', 'domingo', $text));
        }
        $this->edit('Categoría:Pueblos', 'Admin', '[[Categoría:Comarca]]');
        $this->edit('Categoría:Comarca', 'Admin', '<categorytree mode="pages">Comarca</categorytree>');
        foreach ([1, 2] as $round) {
            foreach (['A', 'B'] as $letter) {
                $this->edit("Oferta $round$letter", 'Vecino' . (10 + $round), 'Relojes baratos.');
            }
        }
    }

    private function edit($name, $author, $text)
    {
        $title = Title::newFromText($name);
        WikiPage::factory($title)->doUserEditContent(ContentHandler::makeContent($text, $title), User::newFromName($author), '');
        DeferredUpdates::doUpdates();
    }
}

$maintClass = Seed::class;
require RUN_MAINTENANCE_IF_MAIN;
