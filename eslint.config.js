import js from "@eslint/js";
import globals from "globals";

// The scripts run in Node and hand functions to the browser.
export default [
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ["web/*.js"], languageOptions: { sourceType: "script" } },
];
