// Package apps drives software that we did not write: the Django admin, Gitea, and pages
// made of third-party widgets, editors and terminals. Its code is behind the build tag
// "apps", since it needs what `make test-apps` installs.
package apps
