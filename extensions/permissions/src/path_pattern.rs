//! The pattern of a rule about files.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobMatcher};
use tenon_kit::without_dots;

use crate::locations::Locations;

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    /// The part before the first wildcard, perhaps starting with `~`.
    start: PathBuf,
    rest: Option<GlobMatcher>,
    /// It also covers what is inside a folder that it matches.
    covers_contents: bool,
    /// It holds outside the workspace too.
    everywhere: bool,
    restricts: bool,
    base: Base,
}

/// Where a relative pattern starts.
#[derive(Clone, Debug, Default)]
pub(crate) enum Base {
    #[default]
    Workspace,
    /// There and, if it restricts, at the root of the project whose file has the rule.
    WorkspaceAnd(PathBuf),
    Only(PathBuf),
}

/// A pattern tied to one workspace.
pub(crate) struct AnchoredPattern<'a> {
    pattern: Cow<'a, PathPattern>,
    starts: Vec<PathBuf>,
}

impl PathPattern {
    /// Reads a pattern; the error says what is wrong with it. One that `restricts`, as an ask or
    /// deny rule does, matches a bare name in any folder.
    pub fn parse(text: &str, restricts: bool) -> Result<Self, String> {
        // As an escape, the backslash of a Windows path would vanish, and the rule match nothing.
        let is_separator = |rest: &str| !rest.starts_with(|c| "*?[]{},!() ".contains(c));
        let unescaped = text.replace(r"\\", "");
        if unescaped.split('\\').skip(1).any(is_separator) || unescaped.contains(r"\**") {
            return Err(r"write `/` between folders: `\` only makes a wildcard plain".to_owned());
        }
        let folder = text.strip_suffix("/**").or(text.strip_suffix('/'));
        let anywhere =
            restricts && !text.trim_end_matches('/').contains('/') && !text.starts_with('~');
        let text = match folder.unwrap_or(text) {
            "" => "/".to_owned(),
            name if anywhere && !matches!(name, "." | ".." | "**") => format!("./**/{name}"),
            path => path.to_owned(),
        };
        if text.starts_with('~') && text != "~" && !text.starts_with("~/") {
            return Err("`~` stands only for your own home folder, as in `~/notes`".to_owned());
        }
        let literal = match text.find(['*', '?', '[', '{', '\\']) {
            Some(wildcard) => text[..wildcard].rfind('/').map_or(0, |slash| slash + 1),
            None => text.len(),
        };
        let (start, rest) = text.split_at(literal);
        if rest.split('/').any(|part| matches!(part, "." | "..")) {
            return Err("`.` and `..` cannot follow a wildcard".to_owned());
        }
        let rest = (!rest.is_empty()).then(|| glob(rest, restricts));
        let rest = rest.transpose()?;
        Ok(Self {
            start: start.into(),
            covers_contents: restricts || folder.is_some() || rest.is_none(),
            everywhere: restricts && text.starts_with("**/"),
            rest: rest.map(|glob| glob.compile_matcher()),
            restricts,
            base: Base::Workspace,
        })
    }

    pub fn set_base(&mut self, base: Base) {
        self.base = base;
    }

    pub fn anchor(&self, locations: &Locations) -> AnchoredPattern<'_> {
        let typed = match (self.start.strip_prefix("~"), &self.base) {
            (Ok(rest), _) => locations.home.as_ref().map(|home| home.join(rest)),
            (_, Base::Only(base)) => Some(base.join(&self.start)),
            _ => Some(locations.workspace.join(&self.start)),
        };
        let mut starts: Vec<PathBuf> = typed.as_deref().map(without_dots).into_iter().collect();
        // A project could plant a link to stretch an allow rule, so those follow none inside it.
        if self.restricts
            || !starts
                .iter()
                .any(|start| start.starts_with(&locations.workspace))
        {
            starts.extend(typed.map(|typed| locations.real(&typed)));
        }
        // A run that starts in a subfolder must not slip out from under its project's rules.
        if self.restricts && !self.start.starts_with("~") {
            let (projects, own) = match &self.base {
                Base::Workspace => (&locations.projects[..], None),
                Base::WorkspaceAnd(root) => (&locations.projects[..], Some(root)),
                Base::Only(_) => (&[][..], None),
            };
            // The workspace is usually its project's root, and has been resolved above.
            let roots = projects.iter().chain(own);
            let others = roots.filter(|root| root.as_os_str() != locations.workspace);
            for typed in others.map(|root| root.join(&self.start)) {
                starts.extend([without_dots(&typed), locations.real(&typed)]);
            }
        }
        starts.sort();
        starts.dedup();
        AnchoredPattern {
            pattern: Cow::Borrowed(self),
            starts,
        }
    }
}

fn glob(text: &str, restricts: bool) -> Result<Glob, String> {
    let ignores_case = restricts && cfg!(any(target_os = "macos", windows));
    let mut builder = GlobBuilder::new(text);
    builder
        .literal_separator(true)
        .case_insensitive(ignores_case);
    builder.build().map_err(|error| error.kind().to_string())
}

impl AnchoredPattern<'_> {
    pub fn owned(&self) -> AnchoredPattern<'static> {
        AnchoredPattern {
            pattern: Cow::Owned(PathPattern::clone(&self.pattern)),
            starts: self.starts.clone(),
        }
    }

    /// Globs that match any absolute path which its wildcard does, and some more. There are none if
    /// it has no wildcard.
    pub fn loose_globs(&self) -> Result<Vec<Glob>, String> {
        let Some(rest) = &self.pattern.rest else {
            return Ok(Vec::new());
        };
        let rest = rest.glob().glob().trim_start_matches("**/");
        let texts = [format!("**/{rest}"), format!("**/{rest}/**")];
        let globs = texts.iter().map(|text| glob(text, self.pattern.restricts));
        globs.collect()
    }

    pub fn matches(&self, path: &Path) -> bool {
        if self.pattern.covers_contents {
            self.matches_within(path, usize::MAX)
        } else {
            self.matches_within(path, 1)
        }
    }

    /// Whether it matches this very path, rather than a folder above it.
    pub fn matches_itself(&self, path: &Path) -> bool {
        match self.pattern.rest {
            Some(_) => self.matches_within(path, 1),
            None => self.starts.iter().any(|start| start == path),
        }
    }

    /// Tries the path and the folders above it, `levels` of them in all.
    fn matches_within(&self, path: &Path, levels: usize) -> bool {
        let mut inside = self
            .starts
            .iter()
            .filter_map(|start| path.strip_prefix(start).ok())
            .peekable();
        let Some(glob) = &self.pattern.rest else {
            return inside.peek().is_some();
        };
        let outside = (self.pattern.everywhere && inside.peek().is_none()).then_some(path);
        let mut candidates = inside
            .chain(outside)
            .flat_map(|rest| rest.ancestors().take(levels));
        candidates.any(|rest| !rest.as_os_str().is_empty() && glob.is_match(rest))
    }

    /// The paths that it names, if it has no wildcard.
    pub fn literal(&self) -> &[PathBuf] {
        match self.pattern.rest {
            Some(_) => &[],
            None => &self.starts,
        }
    }

    /// Absolute globs for the paths that it [matches itself](Self::matches_itself), if it has a
    /// wildcard.
    pub fn globs(&self) -> Vec<String> {
        let Some(rest) = self.pattern.rest.as_ref().map(|rest| rest.glob().glob()) else {
            return Vec::new();
        };
        let under = |start: &PathBuf| {
            let start = globset::escape(&start.to_string_lossy().replace('\\', r"\\"));
            format!("{}/{rest}", start.trim_end_matches('/'))
        };
        let anywhere = self.pattern.everywhere.then(|| format!("/{rest}"));
        self.starts.iter().map(under).chain(anywhere).collect()
    }

    /// The folders where its wildcard begins, or the paths that it names.
    pub fn starts(&self) -> &[PathBuf] {
        &self.starts
    }

    /// Whether it could match something under `folder`.
    pub fn reaches_into(&self, folder: &Path) -> bool {
        let related = |start: &PathBuf| start.starts_with(folder) || folder.starts_with(start);
        self.pattern.everywhere || self.starts.iter().any(related)
    }
}
