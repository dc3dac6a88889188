// The editor has no server setting for its language. This stores what a user's choice of German would.
localStorage.setItem("editor-language", "de");
