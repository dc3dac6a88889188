<?php
// A must-use plugin, which keeps the site and its pages from reaching any other host.
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_option_show_avatars', '__return_zero');
add_filter('emoji_svg_url', fn() => home_url('/'));
add_filter('emoji_url', fn() => home_url('/'));
add_filter('should_load_remote_block_patterns', '__return_false');
add_action('wp_dashboard_setup', fn() => remove_meta_box('dashboard_primary', 'dashboard', 'side'));
foreach (['core', 'plugins', 'themes'] as $what) {
    remove_action('admin_init', "_maybe_update_$what");
}
