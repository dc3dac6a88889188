<?php
// Installs the site in the current folder: php seed.php PASSWORD.
// It has the users user2 to user13, the posts 101 to 130 and the comments 2 to 9, with those numbers as their ids.
define('WP_INSTALLING', true);
require 'wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

wp_install('Le journal', 'admin', 'admin@example.com', true, '', $argv[1], 'fr_FR');
update_option('WPLANG', 'fr_FR');
update_option('permalink_structure', '');
update_option('can_compress_scripts', 0);
update_user_meta(1, 'syntax_highlighting', 'false');
update_user_meta(1, 'dismissed_wp_pointers', 'plugin_editor_notice');
update_user_meta(1, 'wp_persisted_preferences', ['core/edit-post' => ['welcomeGuide' => false], '_modified' => gmdate('c')]);

foreach (range(2, 13) as $n) {
    wp_insert_user(['user_login' => "user$n", 'user_email' => "user$n@example.com", 'user_pass' => $argv[1], 'role' => 'subscriber']);
}
foreach (range(101, 130) as $n) {
    wp_insert_post([
        'import_id' => $n,
        'post_author' => 1,
        'post_title' => "Billet $n",
        'post_content' => '<!-- wp:paragraph --><p>Le marché ouvre samedi matin sur la grande place.</p><!-- /wp:paragraph -->',
        'post_date' => gmdate('Y-m-d H:i:s', gmmktime(12, 0, 0, 1, 131 - $n, 2024)),
        'post_status' => $n > 128 ? 'draft' : 'publish',
    ]);
}
foreach (range(2, 9) as $n) {
    wp_insert_comment(['comment_post_ID' => 101, 'comment_author' => "Lecteur $n", 'comment_content' => "Merci pour le billet ($n)."]);
}
foreach ([1, 2] as $round) {
    wp_insert_term("Rubrique $round", 'category');
    foreach (['galerie', 'agenda'] as $name) {
        file_put_contents(WP_PLUGIN_DIR . "/$name$round.php", "<?php\n// Plugin Name: $name$round\n");
    }
}
