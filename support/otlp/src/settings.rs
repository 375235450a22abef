//! The `OTEL_*` variables.

use std::{str::FromStr, time::Duration};

use percent_encoding::percent_decode_str;
use tenon_http::reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use crate::context::{Context, Sampler};

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";

/// Where spans go, and which.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Whether messages, arguments and results were asked for.
    pub has_content: bool,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) gzip: bool,
    pub(crate) timeout: Duration,
    pub(crate) delay: Duration,
    pub(crate) queue: usize,
    pub(crate) batch: usize,
    pub(crate) longest_value: usize,
    pub(crate) resource: Vec<(String, String)>,
    pub(crate) sampler: Sampler,
    /// The parent of each span that has no other.
    pub(crate) parent: Option<Context>,
}

impl Settings {
    /// `None` if the variables ask for no traces. An error names its variable but never quotes it,
    /// since it may hold a key.
    pub fn read(variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let all = Variables(variable);
        let exporters = all.word("OTEL_TRACES_EXPORTER");
        let has_endpoint = all.text(&all.exporter("ENDPOINT")).is_some();
        let is_on = exporters.map_or(has_endpoint, |it| {
            it.split(',').any(|it| it.trim() == "otlp")
        });
        if !is_on || all.word("OTEL_SDK_DISABLED").as_deref() == Some("true") {
            return Ok(None);
        }
        let protocol = all.exporter("PROTOCOL");
        if all.word(&protocol).is_some_and(|it| it != "http/protobuf") {
            return Err(format!(
                "{protocol} must be http/protobuf, which collectors take on port 4318"
            ));
        }
        let compression = all.exporter("COMPRESSION");
        let gzip = match all.word(&compression).as_deref() {
            None | Some("none") => false,
            Some("gzip") => true,
            Some(_) => return Err(format!("{compression} must be gzip or none")),
        };
        let content = all.word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
        let longest_value = all.number("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", 32_768)?;
        Ok(Some(Self {
            has_content: matches!(
                content.as_deref(),
                Some("true" | "span_only" | "span_and_event")
            ),
            url: all.url()?,
            headers: all.headers()?,
            gzip,
            timeout: all.millis(&all.exporter("TIMEOUT"), 10_000)?,
            delay: all.millis("OTEL_BSP_SCHEDULE_DELAY", 5000)?,
            queue: all
                .number("OTEL_BSP_MAX_QUEUE_SIZE", 2048)?
                .clamp(1, 1 << 20),
            batch: all.number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512)?.max(1),
            longest_value: all.number("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", longest_value)?,
            resource: all.resource()?,
            sampler: all.sampler()?,
            parent: all.text("TRACEPARENT").and_then(|it| Context::parse(&it)),
        }))
    }

    /// Passes over `TRACEPARENT`: a server's runs are no part of whatever started it.
    #[must_use]
    pub fn without_parent(self) -> Self {
        let parent = None;
        Self { parent, ..self }
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    /// An empty variable counts as unset.
    fn text(&self, name: &str) -> Option<String> {
        let text = self.0(name)?.trim().to_owned();
        (!text.is_empty()).then_some(text)
    }

    fn word(&self, name: &str) -> Option<String> {
        Some(self.text(name)?.to_ascii_lowercase())
    }

    /// The name of the exporter's variable that counts: the one for traces, if that is set.
    fn exporter(&self, setting: &str) -> String {
        let own = format!("OTEL_EXPORTER_OTLP_TRACES_{setting}");
        match self.text(&own) {
            Some(_) => own,
            None => format!("OTEL_EXPORTER_OTLP_{setting}"),
        }
    }

    fn number<T: FromStr>(&self, name: &str, default: T) -> Result<T, String> {
        let parse = |text: String| text.parse().map_err(|_| format!("{name} must be a number"));
        self.text(name).map_or(Ok(default), parse)
    }

    fn millis(&self, name: &str, default: u32) -> Result<Duration, String> {
        Ok(Duration::from_millis(self.number(name, default)?.into()))
    }

    /// A list such as `a=1,b=two%20words`.
    fn pairs(&self, name: &str) -> Result<Vec<(String, String)>, String> {
        let decoded = |text: &str| {
            percent_decode_str(text.trim())
                .decode_utf8_lossy()
                .into_owned()
        };
        let text = self.text(name).unwrap_or_default();
        let items = text.split(',').filter(|item| !item.trim().is_empty());
        let pairs = items.map(|item| {
            item.split_once('=')
                .map(|(key, value)| (decoded(key), decoded(value)))
        });
        let pairs: Option<_> = pairs.collect();
        pairs.ok_or_else(|| format!("{name} must be a list such as a=1,b=2"))
    }

    fn url(&self) -> Result<Url, String> {
        let name = self.exporter("ENDPOINT");
        let given = self.text(&name).unwrap_or_else(|| DEFAULT_ENDPOINT.into());
        let url = Url::parse(&given).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or(format!(
            "{name} must be an address such as {DEFAULT_ENDPOINT}"
        ))?;
        if name == "OTEL_EXPORTER_OTLP_ENDPOINT" {
            url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
        }
        Ok(url)
    }

    fn headers(&self) -> Result<HeaderMap, String> {
        let name = self.exporter("HEADERS");
        let wrong = || format!("{name} has a character that a header cannot have");
        let mut headers = HeaderMap::new();
        for (key, value) in self.pairs(&name)? {
            let mut value = HeaderValue::from_str(&value).map_err(|_| wrong())?;
            value.set_sensitive(true);
            let key = HeaderName::from_str(&key).map_err(|_| wrong())?;
            headers.try_insert(key, value).map_err(|_| wrong())?;
        }
        Ok(headers)
    }

    fn resource(&self) -> Result<Vec<(String, String)>, String> {
        let mut given = vec![
            ("service.name".to_owned(), "tenon".to_owned()),
            ("service.version".into(), env!("CARGO_PKG_VERSION").into()),
        ];
        given.extend(self.pairs("OTEL_RESOURCE_ATTRIBUTES")?);
        given.extend(
            self.text("OTEL_SERVICE_NAME")
                .map(|name| ("service.name".into(), name)),
        );
        // The last value of each key counts.
        let unique = std::collections::BTreeMap::from_iter(given);
        Ok(unique.into_iter().collect())
    }

    fn sampler(&self) -> Result<Sampler, String> {
        let name = self.word("OTEL_TRACES_SAMPLER");
        let name = name.as_deref().unwrap_or("parentbased_always_on");
        let rule = name.strip_prefix("parentbased_");
        let ratio = match rule.unwrap_or(name) {
            "always_on" => 1.0,
            "always_off" => 0.0,
            "traceidratio" => self.number("OTEL_TRACES_SAMPLER_ARG", 1.0)?,
            _ => {
                let known = "always_on, always_off or traceidratio, perhaps after parentbased_";
                return Err(format!("OTEL_TRACES_SAMPLER must be {known}"));
            }
        };
        if !(0.0..=1.0).contains(&ratio) {
            return Err("OTEL_TRACES_SAMPLER_ARG must be from 0 to 1".into());
        }
        let follows_parent = rule.is_some();
        Ok(Sampler {
            ratio,
            follows_parent,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `OTEL_` is put before each name.
    fn read(given: &[(&str, &str)]) -> Result<Option<Settings>, String> {
        Settings::read(&|name| {
            let found = given.iter().find(|(key, _)| name == format!("OTEL_{key}"));
            found.map(|(_, value)| value.to_string())
        })
    }

    const ENDPOINT: (&str, &str) = ("EXPORTER_OTLP_ENDPOINT", "https://example.com/otlp/");

    #[test]
    fn traces_are_off_until_they_are_asked_for() {
        let url = |given: &[_]| read(given).unwrap().map(|it| it.url.to_string());
        assert_eq!(url(&[("SERVICE_NAME", "a")]), None);
        assert_eq!(url(&[("EXPORTER_OTLP_ENDPOINT", " ")]), None);
        assert_eq!(url(&[ENDPOINT, ("SDK_DISABLED", "TRUE")]), None);
        assert_eq!(url(&[ENDPOINT, ("TRACES_EXPORTER", "none")]), None);
        assert_eq!(
            url(&[ENDPOINT]).unwrap(),
            "https://example.com/otlp/v1/traces"
        );
        let own = ("EXPORTER_OTLP_TRACES_ENDPOINT", "http://example.com/t");
        assert_eq!(url(&[ENDPOINT, own]).unwrap(), "http://example.com/t");
        let default = url(&[("TRACES_EXPORTER", "otlp")]);
        assert_eq!(default.unwrap(), "http://localhost:4318/v1/traces");
    }

    #[test]
    fn lists_are_decoded_and_the_service_name_wins() {
        let headers = (
            "EXPORTER_OTLP_HEADERS",
            "Authorization=Basic%20YQ==, b = 2,",
        );
        let resource = ("RESOURCE_ATTRIBUTES", "service.name=a,team=%E7%A0%94");
        let settings = read(&[ENDPOINT, headers, resource, ("SERVICE_NAME", "b")]);
        let settings = settings.unwrap().unwrap();
        assert_eq!(settings.headers["authorization"], "Basic YQ==");
        assert_eq!(settings.headers["b"], "2");
        assert!(
            settings
                .resource
                .contains(&("service.name".into(), "b".into()))
        );
        assert!(settings.resource.contains(&("team".into(), "研".into())));
        assert!(!settings.has_content);
    }

    #[test]
    fn a_wrong_variable_is_named_and_not_quoted() {
        for wrong in [
            ("EXPORTER_OTLP_TRACES_ENDPOINT", "hidden:4318"),
            ("EXPORTER_OTLP_HEADERS", "hidden"),
            ("EXPORTER_OTLP_HEADERS", "a=hidden%0A"),
            ("EXPORTER_OTLP_PROTOCOL", "grpc"),
            ("EXPORTER_OTLP_TIMEOUT", "10s"),
            ("TRACES_SAMPLER", "hidden"),
        ] {
            let error = read(&[ENDPOINT, wrong]).unwrap_err();
            assert!(
                error.contains(wrong.0) && !error.contains("hidden"),
                "{error}"
            );
        }
    }
}
