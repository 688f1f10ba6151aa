/**
 * The counterpart of `pack` in assets.py.
 * @param {BlobPart} bytes
 * @returns {Promise<any>}
 */
export function unpack(bytes) {
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}
