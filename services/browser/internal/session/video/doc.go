// Package video records a session's current tab as WebM artifacts. Each frame is a masked screenshot, so there is none
// while a person has the page, or while the page is frozen and cannot be masked.
//
// A frame is taken before and after each acting call, which waits for them, and up to two a second while the page
// changes. It shows for 0.4 to 2 s, so waits are shortened. The video is 1280×800, with no sound. After 7 MB it goes on
// in another file, up to eight. If the worker is killed, the unsaved part is lost.
package video
