//! The tree of named strings that `#include` reads (`ARB_shading_language_include`).

use std::collections::BTreeMap;

/// A normalized path in the tree, with `.` and `..` resolved. The default is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TreePath(Vec<Box<[u8]>>);

impl TreePath {
    /// Parses `path`. Returns `None` if it is invalid or does not start with `/`.
    pub fn parse_absolute(path: &[u8]) -> Option<Self> {
        path.starts_with(b"/").then(|| Self::default().join(path))?
    }

    /// Parses a search path, which is an absolute path or `/`.
    pub fn parse_search_path(path: &[u8]) -> Option<Self> {
        if path == b"/" {
            Some(Self::default())
        } else {
            Self::parse_absolute(path)
        }
    }

    /// Resolves `path` relative to `self`, or to the root if it starts with `/`. Returns `None` if `path` is invalid.
    pub(crate) fn join(&self, path: &[u8]) -> Option<Self> {
        let (mut resolved, components) = path
            .strip_prefix(b"/")
            .map_or_else(|| (self.clone(), path), |rest| (Self::default(), rest));
        let is_allowed =
            |byte: &u8| byte.is_ascii_alphanumeric() || b" _.+-*%[](){}^|&~=!:;,?#".contains(byte);
        for component in components.split(|&byte| byte == b'/') {
            match component {
                b"." => {}
                b".." => drop(resolved.0.pop()),
                [_, ..] if component.iter().all(is_allowed) => resolved.0.push(component.into()),
                _ => return None,
            }
        }
        Some(resolved)
    }
}

pub type NamedStrings = BTreeMap<TreePath, Vec<u8>>;

/// The named strings and search paths available to `#include` in one compilation.
#[derive(Clone, Copy, Debug)]
pub struct Includes<'a> {
    pub strings: &'a NamedStrings,
    /// The directories that are searched for a relative path, in order.
    pub search_paths: &'a [TreePath],
}

impl<'a> Includes<'a> {
    pub const NONE: Self = Self {
        strings: &NamedStrings::new(),
        search_paths: &[],
    };

    /// Looks up the named string for `path`. A relative path is first resolved in the directory of `includer`.
    pub(crate) fn resolve_path(
        &self,
        path: &[u8],
        includer: Option<&TreePath>,
    ) -> Option<(&'a TreePath, &'a Vec<u8>)> {
        let first_directory = if path.starts_with(b"/") {
            Some(TreePath::default())
        } else {
            includer.and_then(|includer| includer.join(b".."))
        };
        first_directory
            .iter()
            .chain(self.search_paths)
            .find_map(|directory| self.strings.get_key_value(&directory.join(path)?))
    }
}
