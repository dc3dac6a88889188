// Settings of a Node-RED with a German editor, which talks to nothing but the browser.
const path = require("node:path");
const bcrypt = require("bcryptjs");

module.exports = {
  uiHost: "127.0.0.1",
  flowFile: "flows.json",
  credentialSecret: false,
  adminAuth: {
    type: "credentials",
    users: [{ username: "admin", password: bcrypt.hashSync(process.env.ADMIN_PASSWORD, 4), permissions: "*" }],
  },
  contextStorage: { default: { module: "localfilesystem", config: { flushInterval: 0.05 } } },
  runtimeState: { enabled: true, ui: true },
  telemetry: { enabled: false, updateNotification: false },
  editorTheme: {
    tours: false,
    palette: { catalogues: [] },
    page: { scripts: [path.join(__dirname, "german.js")] },
  },
};
