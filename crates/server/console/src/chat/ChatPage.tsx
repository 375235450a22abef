import { useEffect, useMemo, useRef, useState } from "react";
import { Link, useLocation, useNavigate, useParams } from "react-router-dom";
import { api, path, randomId } from "../api/client";
import { useConnection } from "../api/socket";
import { useShared } from "../app/shared";
import { useText } from "../i18n";
import { SessionHead } from "../sessions/SessionHead";
import { visible } from "../ui/Code";
import { IconButton, useTitle } from "../ui/parts";
import { Empty, Loading, Notice } from "../ui/states";
import { useTail } from "../ui/useTail";
import { Changes } from "./Changes";
import { Composer } from "./Composer";
import { unconfirmedSession, type Outgoing } from "./outbox";
import { Transcript } from "./Transcript";
import { useConversation } from "./useConversation";
import { useModel } from "./useModel";
import { useReadingPosition } from "./useReadingPosition";

export function ChatPage() {
  const { id } = useParams();
  const { key } = useLocation();
  const { user } = useShared().me;
  // Each visit to a new chat has an id of its own, which its first message puts in the address.
  const fresh = useMemo(() => ({ key, id: unconfirmedSession(user) ?? randomId() }), [key, user]).id;
  return <Chat key={id ?? fresh} id={id ?? fresh} exists={id !== undefined} />;
}

function Chat({ id, exists }: { id: string; exists: boolean }) {
  const { t } = useText();
  const navigate = useNavigate();
  const { me, recent } = useShared();
  const { conversation, stream, session, send, showReply } = useConversation(id, exists);
  // The list of recent chats is kept fresh, and has this one if it was used anywhere since it was read.
  const summary = recent.find((listed) => listed.id === id && listed.position >= (session?.position ?? 0)) ?? session;
  const [renamed, setRenamed] = useState<string>();
  const [isNew] = useState(!exists);
  const model = useModel(summary?.model ?? conversation.model, isNew || summary !== undefined);
  const isOffline = useConnection() === "lost";
  const tail = useTail();
  const reading = useReadingPosition(`${me.user}.${id}`, conversation.items.length, tail);
  const isShown = useRef(true);
  useEffect(() => {
    isShown.current = true;
    return () => void (isShown.current = false);
  }, []);

  const { items, pending, running, approvals } = conversation;
  const first = items.find((item) => item.kind === "user") ?? pending[0];
  const title =
    renamed || summary?.title || first?.text.trim().split("\n")[0]?.slice(0, 80) || t(exists ? "chat.title" : "chat.new");
  useTitle(title);

  async function submit(message: Outgoing) {
    reading.forget();
    tail.jump?.();
    const isStored = await send(message);
    if (isStored && !exists && isShown.current) await navigate(path`/chat/${message.session}`, { replace: true });
  }

  const retry = () => api("POST", path`/api/sessions/${id}/retry`, { body: { model: model.current } });

  if (stream === "missing") {
    return (
      <Empty icon="chat" title={t("chat.missing")} hint={t("chat.missingHint")}>
        <Link className="button" to="/chat">
          {t("chat.new")}
        </Link>
      </Empty>
    );
  }
  const isBlank = items.length + pending.length + approvals.length === 0;
  // The files are the server's, and so only an admin's to see.
  const showsChanges = me.admin && exists && !isBlank && !running && approvals.length === 0 && !session?.parent;
  return (
    <div className={isBlank && !exists ? "chat blank" : "chat"}>
      {exists && <SessionHead id={id} title={title} onRename={setRenamed} />}
      <div className="chat-scroll" ref={tail.ref}>
        <div className="column">
          {isBlank && exists && stream !== "open" && <Loading />}
          {isBlank && !exists && (
            <div className="welcome">
              <h1>{t("chat.welcome")}</h1>
              <p className="muted">{t("chat.welcomeHint")}</p>
            </div>
          )}
          {!isBlank && (
            <Transcript
              conversation={conversation}
              reading={reading}
              onReply={showReply}
              onRetry={session?.parent ? undefined : retry}
            />
          )}
          {showsChanges && <Changes key={conversation.run} session={id} />}
        </div>
      </div>
      <div className="column chat-foot">
        {tail.away && tail.jump && (
          <IconButton className="jump" icon="down" label={t("chat.latest")} onClick={tail.jump} />
        )}
        {stream === "lost" && !isOffline && <Notice tone="warn">{t("chat.reconnecting")}</Notice>}
        <StatusLine parts={conversation.status} />
        {session?.parent ? (
          <Link className="button" to={path`/chat/${session.parent}`}>
            {t("chat.parent")}
          </Link>
        ) : (
          <Composer
            session={id}
            exists={exists}
            model={model}
            isWaiting={approvals.length > 0}
            onSend={submit}
            onStop={running || approvals.length > 0 ? () => api("POST", path`/api/sessions/${id}/cancel`) : undefined}
          />
        )}
      </div>
    </div>
  );
}

function StatusLine({ parts }: { parts: Record<string, string> }) {
  const { t } = useText();
  const shown = Object.entries(parts).filter(([, text]) => text);
  if (shown.length === 0) return null;
  return (
    <div className="status-line muted" role="status" aria-label={t("col.status")}>
      {shown.map(([extension, text]) => (
        <span key={extension} className="clip" title={text}>
          <code className="tag">{extension}</code> {visible(text)}
        </span>
      ))}
    </div>
  );
}
