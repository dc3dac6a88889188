// Package apps drives software that we did not write: the Django admin, and a
// page made of MUI, react-select and Quill. Its code is behind the build tag
// "apps", since it needs what `make test-apps` installs.
package apps
