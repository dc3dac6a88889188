// Encodes pictures as VP8. It runs in a page of our own, which no site shares.

/**
 * @param {number} width @param {number} height
 * @returns {(png: string, ms: number, keyFrame: boolean) => Promise<{data: string, key: boolean}>} takes and gives base64
 */
function newEncoder(width, height) {
  /** @type {{resolve: (chunk: EncodedVideoChunk) => void, reject: (error: unknown) => void} | undefined} */
  let waiting;
  const encoder = new VideoEncoder({ output: (chunk) => waiting?.resolve(chunk), error: (error) => waiting?.reject(error) });
  encoder.configure({ codec: "vp8", width, height, bitrate: 1_500_000, framerate: 2, contentHint: "text" });
  const canvas = new OffscreenCanvas(width, height);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
  return async (png, ms, keyFrame) => {
    const picture = await createImageBitmap(await (await fetch(`data:image/png;base64,${png}`)).blob());
    const scale = Math.min(1, width / picture.width, height / picture.height);
    pen.fillRect(0, 0, width, height);
    pen.drawImage(picture, Math.floor((width - picture.width * scale) / 2), 0, picture.width * scale, picture.height * scale);
    picture.close();
    const frame = new VideoFrame(canvas, { timestamp: ms * 1000, duration: 500_000 });
    /** @type {EncodedVideoChunk} */
    const chunk = await new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      encoder.encode(frame, { keyFrame });
      encoder.flush().then(() => reject(new Error("the frame was dropped")), reject);
    }).finally(() => frame.close());
    const bytes = new Uint8Array(chunk.byteLength);
    chunk.copyTo(bytes);
    return { data: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")), key: chunk.type === "key" };
  };
}

Object.assign(globalThis, { newEncoder });
