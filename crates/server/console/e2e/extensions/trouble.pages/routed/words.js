export const DEEPER = "Go deeper";
