<?php
// The test sets SITE_DIR, where the installer has written LocalSettings.php.
$dir = getenv('SITE_DIR');
require "$dir/LocalSettings.php";

$wgCacheDirectory = "$dir/cache";
$wgUploadDirectory = "$dir/images";
$wgDBerrorLog = false;
$wgDebugLogGroups = [];
$wgPasswordSender = 'wiki@example.com';
$wgDefaultSkin = 'vector-2022';
wfLoadExtensions(['CategoryTree', 'Nuke', 'Renameuser', 'VisualEditor', 'WikiEditor']);
$wgGroupPermissions['sysop']['deleterevision'] = true;
$wgVisualEditorShowBetaWelcome = false;

// The steps do not depend on how fast they run. They wait for the class scripts-ready.
$wgRateLimits = [];
$wgJobRunRate = 100;
$wgReauthenticateTime = ['default' => -1];
$wgHooks['BeforePageDisplay'][] = function ($page) {
    $page->addInlineScript('(RLQ = window.RLQ || []).push([RLPAGEMODULES, () => $(() => document.body.classList.add("scripts-ready"))]);');
};

// Nothing reaches another host. Mail goes to a table that seed.php makes.
$wgPingback = false;
$wgUseInstantCommons = false;
$wgEmailAuthentication = false;
$wgHooks['AlternateUserMailer'][] = function ($headers, $to, $from, $subject) {
    wfGetDB(DB_PRIMARY)->insert('outbox', ['recipient' => $to[0]->address, 'subject' => $subject]);
    return false;
};
