import js from "@eslint/js";

export default [
  { ignores: ["target", "dist"] },
  js.configs.recommended,
  // TypeScript checks the names, and knows which globals a page and a worker each have.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
];
