#!/usr/bin/env node
"use strict";

// The two programs differ only in what they do with no arguments, so the packages carry one.
const args = process.argv.slice(2);
require("./launch.js")(args.length > 0 ? args : ["mcp"]);
