import type { Image } from "../api/types";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export const dataUrl = ({ media_type, data }: Image) => `data:${media_type};base64,${data}`;

export const readImage = (file: File) =>
  new Promise<Image>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ media_type: file.type, data: (reader.result as string).split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error ?? new Error(file.name));
    reader.readAsDataURL(file);
  });
