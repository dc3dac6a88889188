#!/usr/bin/env node
"use strict";

require("./launch.js")("dragon-head-mcp");
