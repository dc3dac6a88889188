// Package judgement measures which of an agent's steps the default rules hold in real applications.
// Its code is behind the build tag "judgement", since it needs what `make test-judgement` installs.
//
// Each application has a file, which registers its start-up and its model-labelled steps.
// These variables change a run:
//
//	APPS             the applications to run, with spaces between them; all by default
//	STEPS            a regular expression; only the steps whose names match are run, and no target applies
//	POLICY_DEFAULTS  goes to the server; if it is set, no target applies
//	RECORD           a folder, by its absolute path, which gets the facts of the requests in APP.jsonl
//	TRACE            if set, every call and result is logged
package judgement
