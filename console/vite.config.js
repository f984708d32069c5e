import license from 'rollup-plugin-license';
import { defineConfig } from 'vite';

export default defineConfig({
  plugins: [license({ thirdParty: { output: '../build/console/licenses.txt' } })],
  build: {
    outDir: '../build/console',
    emptyOutDir: true,
    target: 'es2022',
    modulePreload: { polyfill: false },
    rollupOptions: {
      input: { console: 'index.html', worker: 'src/worker.ts' },
      output: {
        // A service worker reaches only its own folder, and must keep its name.
        entryFileNames: ({ name }) => (name === 'worker' ? 'worker.js' : 'assets/[name]-[hash].js'),
      },
    },
  },
});
