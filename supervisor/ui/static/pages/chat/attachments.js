// Files for a message. Each is saved in the workspace, and a picture is also shown to the model.

const MAX_MEBIBYTES = 16;
const MAX_FILES = 8;
const MAX_PIXELS = 1280;

export function checkSize(files) {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (files.length <= MAX_FILES && bytes <= MAX_MEBIBYTES * 2 ** 20) return files;
  throw new Error(`A message holds at most ${MAX_FILES} files and ${MAX_MEBIBYTES} MiB.`);
}

export async function packFiles(files) {
  const attachment = async (file) => ({ name: file.name, mime_type: file.type, data: await base64(file) });
  const images = (await Promise.all(files.map(picture))).filter(Boolean);
  return { images, attachments: await Promise.all(files.map(attachment)) };
}

// Drawn again, because a provider refuses every later request of a session that holds a damaged or huge image.
async function picture(file) {
  const bitmap = await createImageBitmap(file).catch(() => null);
  if (!bitmap) return null;
  const scale = Math.min(1, MAX_PIXELS / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
  return { type: "image", mimeType: jpeg.type, data: await base64(jpeg) };
}

const base64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
