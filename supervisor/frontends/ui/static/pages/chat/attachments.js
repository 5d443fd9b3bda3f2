// Files for a message. The agent saves each in its workspace, and shows pictures to its model.

const MAX_MEBIBYTES = 20;
const MAX_FILES = 8;

export function checkSize(files) {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (files.length <= MAX_FILES && bytes <= MAX_MEBIBYTES * 2 ** 20) return files;
  throw new Error(`A message holds at most ${MAX_FILES} files and ${MAX_MEBIBYTES} MiB.`);
}

export const asAttachment = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, mime_type: file.type, data: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

export const asFile = ({ name, mime_type, data }) =>
  new File([Uint8Array.from(atob(data), (character) => character.charCodeAt(0))], name, { type: mime_type });
