import { useQuery } from "../api/query";
import type { Preset } from "../api/types";
import { useText } from "../i18n";
import { Ticked } from "../ui/Code";
import { Badge, Facts, Page } from "../ui/parts";
import { Empty, Loaded, Notice } from "../ui/states";

export function ModelsPage() {
  const { t } = useText();
  const query = useQuery<Preset[]>("/api/models", "agent");
  return (
    <Page title={t("models.title")} hint={t("models.hint")}>
      <Loaded query={query}>
        {(models) =>
          models.length === 0 ? (
            <Empty icon="chip" title={t("models.empty")} hint={t("models.emptyHint")} />
          ) : (
            <div className="cards">
              {models
                .toSorted((a, b) => Number(b.default) - Number(a.default))
                .map((model) => (
                  <PresetCard key={model.id} model={model} />
                ))}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function PresetCard({ model }: { model: Preset }) {
  const { t, money } = useText();
  const { id, provider, name, context_window, price, fallback, error } = model;
  return (
    <section className="card" aria-label={id}>
      <header className="row">
        <h2 className="grow">{id}</h2>
        {model.default && <Badge tone="accent">{t("models.default")}</Badge>}
        {error && <Badge tone="bad">{t("models.unusable")}</Badge>}
      </header>
      <Facts
        rows={[
          [t("col.model"), name],
          [t("models.provider"), provider],
          [t("models.window"), context_window && t("count.tokens", { n: context_window })],
          [t("models.price"), price && `${money(price.input)} / ${money(price.output)}`],
          [
            t("models.cachePrice"),
            (price?.cache_read ?? price?.cache_write) != null &&
              `${money(price?.cache_read)} / ${money(price?.cache_write)}`,
          ],
          [t("models.fallback"), fallback.join(" → ")],
        ]}
      />
      {error && (
        <Notice past>
          <Ticked text={error} />
        </Notice>
      )}
    </section>
  );
}
