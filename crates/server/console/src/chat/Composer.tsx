import { useEffect, useLayoutEffect, useRef, useState, type KeyboardEvent } from "react";
import { randomId } from "../api/client";
import { useAction, useQuery } from "../api/query";
import type { Image, Preset } from "../api/types";
import { useShared } from "../app/shared";
import { kept } from "../app/store";
import { useText } from "../i18n";
import { IconButton } from "../ui/parts";
import { Notice } from "../ui/states";
import { dataUrl, IMAGE_TYPES, readImage } from "./images";
import type { Outgoing } from "./useConversation";

interface Props {
  draftName: string;
  isWaiting: boolean;
  onSend: (message: Outgoing) => Promise<void>;
  onStop?: () => Promise<unknown>;
}

/** A touch keyboard has no Shift+Enter, and covers half the page. */
const TOUCH = matchMedia("(pointer: coarse)");

export function Composer({ draftName, isWaiting, onSend, onStop }: Props) {
  const { t } = useText();
  const { me } = useShared();
  const draft = `draft.${me.user}.${draftName}`;
  const [text, setText] = useState(() => kept("sessionStorage", draft).read());
  const [images, setImages] = useState<{ name: string; image: Image }[]>([]);
  const [picked, setPicked] = useState(() => kept("sessionStorage", "model").read());
  const models = (useQuery<Preset[]>("/api/models", "agent").data ?? []).filter((model) => !model.error);
  const model = models.find(({ id }) => id === picked);
  const [sending, other] = [useAction(), useAction()];
  const field = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const unconfirmed = useRef<{ json: string; key: string }>(null);

  useEffect(() => kept("sessionStorage", draft).write(text), [draft, text]);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "auto";
    field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text]);

  const canSend = !sending.busy && (text.trim() !== "" || images.length > 0);

  async function send() {
    const message = { text, images: images.map(({ image }) => image), model: model?.default ? undefined : model?.id };
    const json = JSON.stringify(message);
    if (new Blob([json]).size > me.limits.max_body) {
      throw new Error(t("chat.tooLarge", { n: Math.floor(me.limits.max_body / 1000) }));
    }
    if (unconfirmed.current?.json !== json) unconfirmed.current = { json, key: randomId() };
    setText("");
    setImages([]);
    try {
      await onSend({ ...message, key: unconfirmed.current.key });
      unconfirmed.current = null;
    } catch (error) {
      setText((since) => (since ? `${text}\n${since}` : text));
      setImages((since) => [...images, ...since]);
      throw error;
    }
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends the composition before this event, and marks it only by the key code.
    if (event.key !== "Enter" || event.nativeEvent.isComposing || event.keyCode === 229) return;
    if (event.shiftKey || (TOUCH.matches && !event.ctrlKey && !event.metaKey)) return;
    event.preventDefault();
    if (canSend) sending.run(send);
  }

  const attach = (files: File[]) =>
    other.run(async () => {
      for (const file of files) {
        if (!IMAGE_TYPES.includes(file.type)) throw new Error(t("chat.notImage", { name: file.name }));
        const image = await readImage(file);
        setImages((all) => [...all, { name: file.name, image }]);
      }
    });

  return (
    <>
      {sending.error && <Notice title={t("chat.notSent")}>{sending.error.message}</Notice>}
      {other.error && <Notice>{other.error.message}</Notice>}
      <form
        className="composer"
        onSubmit={(event) => {
          event.preventDefault();
          if (canSend) sending.run(send);
          if (!TOUCH.matches) field.current?.focus();
        }}
        onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
        onDrop={(event) => {
          if (event.dataTransfer.files.length === 0) return;
          event.preventDefault();
          attach([...event.dataTransfer.files]);
        }}
      >
        {images.length > 0 && (
          <div className="row">
            {images.map(({ name, image }, index) => (
              <span className="thumbnail" key={index}>
                <img src={dataUrl(image)} alt={name} />
                <IconButton
                  className="small"
                  icon="close"
                  label={t("chat.remove", { name })}
                  onClick={() => setImages(images.toSpliced(index, 1))}
                />
              </span>
            ))}
          </div>
        )}
        <textarea
          ref={field}
          rows={1}
          dir="auto"
          autoFocus={!TOUCH.matches}
          aria-label={t("chat.message")}
          placeholder={t("chat.placeholder")}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={onKeyDown}
          onPaste={({ clipboardData: { files, types } }) => {
            // Office programs copy a picture of the text along with it.
            if (files.length > 0 && !types.includes("text/plain")) attach([...files]);
          }}
        />
        <div className="composer-bar">
          <IconButton icon="image" label={t("chat.attach")} onClick={() => chooser.current?.click()} />
          <input
            ref={chooser}
            type="file"
            hidden
            multiple
            accept={IMAGE_TYPES.join()}
            onChange={({ target }) => {
              attach([...(target.files ?? [])]);
              target.value = "";
            }}
          />
          {models.length > 1 && (
            <select
              aria-label={t("col.model")}
              value={(model ?? models.find((model) => model.default))?.id}
              onChange={({ target }) => {
                setPicked(target.value);
                kept("sessionStorage", "model").write(target.value);
              }}
            >
              {models.map(({ id }) => (
                <option key={id}>{id}</option>
              ))}
            </select>
          )}
          <span className="grow" />
          {onStop && <IconButton className="" icon="stop" label={t("chat.stop")} onClick={() => other.run(onStop)} />}
          <IconButton
            className="primary"
            icon="up"
            label={t("chat.send")}
            disabled={!canSend}
            onClick={() => field.current?.form?.requestSubmit()}
          />
        </div>
      </form>
      <p className={isWaiting ? "composer-hint" : "composer-hint keys"}>
        {t(isWaiting ? "chat.supersedes" : "chat.keys")}
      </p>
    </>
  );
}
