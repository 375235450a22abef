import { defineConfig } from "vite";

export default defineConfig({
  build: {
    // The server's build script names the folder that it embeds.
    outDir: process.env.TENON_CONSOLE_OUT ?? "dist",
    emptyOutDir: true,
    chunkSizeWarningLimit: 700,
    rolldownOptions: {
      // React Router's "use client" means nothing without server rendering.
      onLog: (level, log, report) => log.code === "MODULE_LEVEL_DIRECTIVE" || report(level, log),
    },
  },
});
