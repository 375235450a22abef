import { useEffect, useLayoutEffect, useRef, useState, type KeyboardEvent } from "react";
import { randomId } from "../api/client";
import { useAction } from "../api/query";
import type { Image } from "../api/types";
import { useShared } from "../app/shared";
import { kept } from "../app/store";
import { useText } from "../i18n";
import { IconButton } from "../ui/parts";
import { Notice } from "../ui/states";
import { useCommands } from "./Commands";
import { dataUrl, IMAGE_TYPES, readImage } from "./images";
import { useOutbox, type Outgoing, type Unconfirmed } from "./outbox";
import type { ModelChoice } from "./useModel";

interface Props {
  session: string;
  exists: boolean;
  model: ModelChoice;
  isWaiting: boolean;
  onSend: (message: Outgoing) => Promise<void>;
  onStop?: () => Promise<unknown>;
}

/** A touch keyboard has no Shift+Enter, and covers half the page. */
const TOUCH = matchMedia("(pointer: coarse)");

export function Composer({ session, exists, model, isWaiting, onSend, onStop }: Props) {
  const { t } = useText();
  const { me } = useShared();
  const draft = `draft.${me.user}.${exists ? session : "new"}`;
  const outbox = useOutbox(me.user, session);
  const [text, setText] = useState(() => kept("sessionStorage", draft).read());
  const [images, setImages] = useState<{ name: string; image: Image }[]>([]);
  /** The key of the unconfirmed message that was put back in the box. */
  const [restored, setRestored] = useState<string>();
  const sending = useAction();
  const other = useAction();
  const commands = useCommands(text, setText);
  const field = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const draftOfNew = useRef<string>(undefined);
  const destination = useRef(session);

  function giveUp(key: string) {
    outbox.discard(key);
    setRestored((restored) => (restored === key ? undefined : restored));
    // It may have arrived, and a new chat must not go on from it.
    if (!exists) destination.current = randomId();
  }

  function restore(message: Unconfirmed) {
    setText(message.text);
    setImages(message.images.map((image) => ({ name: t("image"), image })));
    setRestored(message.key);
    model.pick(message.model);
  }

  useLayoutEffect(() => {
    const last = outbox.stranded.at(-1);
    if (last && (text === "" || text === last.text)) restore(last);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- once, for what an earlier page left
  }, []);
  useEffect(() => {
    kept("sessionStorage", draft).write(text);
    // A new chat's draft moves with it, once that has an address.
    if (exists && draftOfNew.current) kept("sessionStorage", draftOfNew.current).write("");
    draftOfNew.current = exists ? undefined : draft;
  }, [draft, exists, text]);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "auto";
    field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text]);

  const canSend = !sending.busy && (text.trim() !== "" || images.length > 0);

  async function send() {
    const content = { text, images: images.map(({ image }) => image) };
    const json = JSON.stringify(content);
    if (new Blob([json]).size > me.limits.max_body) {
      throw new Error(t("chat.tooLarge", { n: Math.floor(me.limits.max_body / 1000) }));
    }
    const same = outbox.stranded.find(
      (old) => old.text === text && (old.lostImages || JSON.stringify({ text, images: old.images }) === json),
    );
    if (restored && restored !== same?.key) giveUp(restored);
    const message = {
      ...content,
      model: model.current,
      key: same?.key ?? randomId(),
      session: same?.session ?? destination.current,
      isFirst: !exists,
    };
    setRestored(undefined);
    setText("");
    setImages([]);
    try {
      await outbox.send(message, () => onSend(message));
    } catch (error) {
      // What was typed since stays as it is, and the message waits above it.
      if (field.current?.value === "" && !field.current.form?.querySelector(".thumbnail")) restore(message);
      throw error;
    }
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends the composition before this event, and marks it only by the key code.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    if (commands.takesKey(event)) return event.preventDefault();
    if (event.key !== "Enter" || event.shiftKey || (TOUCH.matches && !event.ctrlKey && !event.metaKey)) return;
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
      {outbox.stranded.map((message) =>
        message.key === restored ? (
          (!sending.error || message.lostImages) && (
            <Notice key={message.key} title={t("chat.unconfirmed")}>
              {t(message.lostImages ? "chat.imagesLost" : "chat.unconfirmedHint")}
            </Notice>
          )
        ) : (
          <Notice key={message.key} title={t("chat.unconfirmed")}>
            <p className="unsent">{message.text}</p>
            {message.lostImages && <p>{t("chat.imagesLost")}</p>}
            <div className="row">
              <button
                disabled={sending.busy}
                onClick={() => sending.run(() => outbox.send(message, () => onSend(message)))}
              >
                {t("chat.sendAgain")}
              </button>
              <button onClick={() => giveUp(message.key)}>{t("chat.discard")}</button>
            </div>
          </Notice>
        ),
      )}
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
        {commands.list}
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
          {...commands.attributes}
          onChange={({ target }) => {
            setText(target.value);
            // To empty the box is to give up the message that was put back in it.
            if (restored && target.value === "") giveUp(restored);
          }}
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
          {model.presets.length > 1 && model.current && (
            <select aria-label={t("col.model")} value={model.current} onChange={({ target }) => model.pick(target.value)}>
              {model.presets.map(({ id }) => (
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
