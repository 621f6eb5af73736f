//! The message filter that `glDebugMessageControl` sets.

use foldhash::HashMap;

use crate::context::debug::Message;
use crate::core::GlResult;
use crate::core::gl::{self, GLenum, GLuint};

const SOURCES: [GLenum; 6] = [
    gl::DEBUG_SOURCE_API,
    gl::DEBUG_SOURCE_WINDOW_SYSTEM,
    gl::DEBUG_SOURCE_SHADER_COMPILER,
    gl::DEBUG_SOURCE_THIRD_PARTY,
    gl::DEBUG_SOURCE_APPLICATION,
    gl::DEBUG_SOURCE_OTHER,
];

const TYPES: [GLenum; 9] = [
    gl::DEBUG_TYPE_ERROR,
    gl::DEBUG_TYPE_DEPRECATED_BEHAVIOR,
    gl::DEBUG_TYPE_UNDEFINED_BEHAVIOR,
    gl::DEBUG_TYPE_PORTABILITY,
    gl::DEBUG_TYPE_PERFORMANCE,
    gl::DEBUG_TYPE_OTHER,
    gl::DEBUG_TYPE_MARKER,
    gl::DEBUG_TYPE_PUSH_GROUP,
    gl::DEBUG_TYPE_POP_GROUP,
];

const SEVERITIES: [GLenum; 4] = [
    gl::DEBUG_SEVERITY_LOW,
    gl::DEBUG_SEVERITY_MEDIUM,
    gl::DEBUG_SEVERITY_HIGH,
    gl::DEBUG_SEVERITY_NOTIFICATION,
];

const ALL_SEVERITIES: u8 = 0b1111;

/// Indices into [`SOURCES`], [`TYPES`] and [`SEVERITIES`]. `None` is `GL_DONT_CARE`.
#[derive(Clone, Copy)]
pub(crate) struct MessagePattern {
    pub source: Option<usize>,
    pub type_: Option<usize>,
    pub severity: Option<usize>,
}

impl MessagePattern {
    pub fn from_gl([source, type_, severity]: [GLenum; 3]) -> GlResult<Self> {
        let find = |list: &[GLenum], parameter: &str, value| match list
            .iter()
            .position(|known| *known == value)
        {
            None if value != gl::DONT_CARE => fail!(
                INVALID_ENUM,
                "invalid {} {}",
                parameter,
                gl::EnumName(value)
            ),
            position => Ok(position),
        };
        Ok(Self {
            source: find(&SOURCES, "source", source)?,
            type_: find(&TYPES, "type", type_)?,
            severity: find(&SEVERITIES, "severity", severity)?,
        })
    }
}

/// Masks of enabled severities: a default for each source and type, and overrides for individual ids.
#[derive(Clone)]
pub(crate) struct Filter {
    defaults: [[u8; TYPES.len()]; SOURCES.len()],
    by_id: HashMap<(usize, usize, GLuint), u8>,
}

impl Default for Filter {
    /// Every severity except `GL_DEBUG_SEVERITY_LOW` is initially enabled.
    fn default() -> Self {
        Self {
            defaults: [[ALL_SEVERITIES & !1; _]; _],
            by_id: HashMap::default(),
        }
    }
}

impl Filter {
    pub fn is_enabled(&self, message: &Message) -> bool {
        let kind = MessagePattern::from_gl([message.source, message.type_, message.severity]);
        let Ok(MessagePattern {
            source: Some(source),
            type_: Some(type_),
            severity: Some(severity),
        }) = kind
        else {
            return false;
        };
        self.by_id
            .get(&(source, type_, message.id))
            .unwrap_or(&self.defaults[source][type_])
            >> severity
            & 1
            != 0
    }

    pub fn set_id(&mut self, source: usize, type_: usize, id: GLuint, enabled: bool) {
        self.by_id.insert(
            (source, type_, id),
            if enabled { ALL_SEVERITIES } else { 0 },
        );
    }

    pub fn set_matching(&mut self, pattern: MessagePattern, enabled: bool) {
        let severities = pattern
            .severity
            .map_or(ALL_SEVERITIES, |severity| 1 << severity);
        let defaults = self.defaults.as_flattened_mut().iter_mut().enumerate();
        let defaults =
            defaults.map(|(index, mask)| (index / TYPES.len(), index % TYPES.len(), mask));
        for (source, type_, mask) in defaults.chain(
            self.by_id
                .iter_mut()
                .map(|(key, mask)| (key.0, key.1, mask)),
        ) {
            if pattern.source.is_none_or(|expected| expected == source)
                && pattern.type_.is_none_or(|expected| expected == type_)
            {
                *mask = if enabled {
                    *mask | severities
                } else {
                    *mask & !severities
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latest_matching_rule_takes_precedence() {
        let message = |id, severity| {
            Message::new(
                gl::DEBUG_SOURCE_API,
                gl::DEBUG_TYPE_ERROR,
                id,
                severity,
                b"",
            )
        };
        let mut filter = Filter::default();
        assert!(!filter.is_enabled(&message(7, gl::DEBUG_SEVERITY_LOW)));

        filter.set_id(0, 0, 7, true);
        filter.set_matching(
            MessagePattern::from_gl([gl::DONT_CARE, gl::DONT_CARE, gl::DEBUG_SEVERITY_HIGH])
                .unwrap(),
            false,
        );
        assert!(filter.is_enabled(&message(7, gl::DEBUG_SEVERITY_LOW)));
        assert!(!filter.is_enabled(&message(7, gl::DEBUG_SEVERITY_HIGH)));
        assert!(filter.is_enabled(&message(8, gl::DEBUG_SEVERITY_MEDIUM)));
    }
}
