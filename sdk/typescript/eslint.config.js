import js from "@eslint/js";
import typescript from "typescript-eslint";

const globals = [
  "AbortController",
  "Buffer",
  "Event",
  "EventTarget",
  "Response",
  "URL",
  "console",
  "performance",
  "process",
];

export default typescript.config(
  { ignores: ["dist", "tests/manual"] },
  js.configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, false])) },
  },
  {
    files: ["src/**/*.ts"],
    extends: typescript.configs.recommendedTypeChecked,
    languageOptions: { parserOptions: { projectService: true } },
  },
);
