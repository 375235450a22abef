export default function Throws() {
  throw new Error("broken on purpose");
}
