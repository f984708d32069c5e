import { useEffect, useRef, useState } from 'preact/hooks';

/** Takes files that are dropped anywhere, where a near miss would else leave the page. Gives whether some are above it. */
export function useFileDrop(onFiles: (files: File[]) => void): boolean {
  const [depth, setDepth] = useState(0);
  const receiver = useRef(onFiles);
  receiver.current = onFiles;

  useEffect(() => {
    const life = new AbortController();
    const on = (type: 'dragenter' | 'dragleave' | 'dragover' | 'drop', handle?: (data: DataTransfer) => void): void => {
      addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        handle?.(event.dataTransfer);
      }, { signal: life.signal });
    };
    on('dragenter', () => setDepth((last) => last + 1));
    on('dragleave', () => setDepth((last) => Math.max(0, last - 1)));
    on('dragover');
    on('drop', ({ files }) => {
      setDepth(0);
      receiver.current([...files]);
    });
    return () => life.abort();
  }, []);
  return depth > 0;
}
