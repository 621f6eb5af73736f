//! Parses and validates the qualifiers of a declaration.

use super::Parser;
use super::layout::{Layout, LayoutKeys};
use crate::diagnostic::{Result, bail, ensure};
use crate::extension::Extensions;
use crate::feature;
use crate::keyword::{Keyword, QualifierFlags};
use crate::token::Punct;
use vitriol_ir::{
    Interpolation, Memory, Name, Precision, Qualifiers, Sampling, Stage, Storage, Type,
};

/// The qualifiers as written in the source.
#[derive(Clone, Default)]
pub(super) struct Qualifier {
    pub flags: QualifierFlags,
    pub precision: Option<Precision>,
    pub layout: Layout,
    /// The list in `subroutine(...)`.
    pub subroutine_types: Vec<Name>,
}

/// The required order of qualifiers before GLSL 4.20 and ESSL 3.10.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum QualifierOrder {
    Precise,
    Invariant,
    Interpolation,
    Auxiliary,
    Const,
    Storage,
    Precision,
}

impl QualifierOrder {
    fn from_flag(flag: QualifierFlags) -> Option<Self> {
        let orders = [
            (QualifierFlags::PRECISE, Self::Precise),
            (QualifierFlags::INVARIANT, Self::Invariant),
            (QualifierFlags::INTERPOLATION, Self::Interpolation),
            (QualifierFlags::AUXILIARY, Self::Auxiliary),
            (QualifierFlags::CONST, Self::Const),
            (QualifierFlags::STORAGE, Self::Storage),
        ];
        orders
            .into_iter()
            .find(|(group, _)| group.contains(flag))
            .map(|(_, order)| order)
    }
}

impl Qualifier {
    pub fn is_empty(&self) -> bool {
        self.flags.is_empty() && self.precision.is_none() && self.layout.keys.is_empty()
    }

    pub fn get_memory_qualifiers(&self) -> Memory {
        Memory::from_bits_truncate((self.flags & QualifierFlags::MEMORY).bits() as u8)
    }

    /// Converts to IR qualifiers without applying defaults.
    pub fn to_ir(&self) -> Qualifiers {
        let has = |flag| self.flags.contains(flag);
        let layout = &self.layout;
        let interpolations = [
            (QualifierFlags::SMOOTH, Interpolation::Smooth),
            (QualifierFlags::FLAT, Interpolation::Flat),
            (QualifierFlags::NOPERSPECTIVE, Interpolation::NoPerspective),
        ];
        Qualifiers {
            interpolation: interpolations
                .into_iter()
                .find(|(flag, _)| has(*flag))
                .map(|(_, mode)| mode),
            sampling: match self.flags & QualifierFlags::AUXILIARY {
                QualifierFlags::CENTROID => Sampling::Centroid,
                QualifierFlags::SAMPLE => Sampling::Sample,
                _ => Sampling::Center,
            },
            patch: has(QualifierFlags::PATCH),
            invariant: has(QualifierFlags::INVARIANT),
            precise: has(QualifierFlags::PRECISE),
            memory: self.get_memory_qualifiers(),
            format: layout.format,
            location: layout.get_value(LayoutKeys::LOCATION),
            component: layout.get_value(LayoutKeys::COMPONENT),
            index: layout.get_value(LayoutKeys::INDEX),
            framebuffer_fetch: has(QualifierFlags::INOUT),
            binding: layout.get_value(LayoutKeys::BINDING),
            offset: layout.get_value(LayoutKeys::OFFSET),
            align: layout.get_value(LayoutKeys::ALIGN),
            packing: layout.packing,
            row_major: layout.row_major,
            stream: layout.get_value(LayoutKeys::STREAM),
            xfb_buffer: layout.get_value(LayoutKeys::XFB_BUFFER),
            xfb_offset: layout.get_value(LayoutKeys::XFB_OFFSET),
            ..Qualifiers::default()
        }
    }
}

impl Parser<'_> {
    pub(super) fn parse_qualifiers(&mut self) -> Result<Box<Qualifier>> {
        let mut qualifier = Box::<Qualifier>::default();
        let allows_any_order = self
            .has_feature(feature::SHADING_LANGUAGE_420PACK_OR_ES.or(Extensions::EXT_GPU_SHADER4));
        let mut previous_order = QualifierOrder::Precise;
        while let Some(
            keyword @ (Keyword::Qualifier(_) | Keyword::Precision(_) | Keyword::Layout),
        ) = self.peek_keyword()
        {
            self.advance();
            let order = match keyword {
                Keyword::Qualifier(flag) => {
                    self.add_flag(&mut qualifier, flag)?;
                    QualifierOrder::from_flag(flag).unwrap_or(previous_order)
                }
                Keyword::Precision(precision) => {
                    ensure!(
                        qualifier.precision.is_none(),
                        self.location,
                        "a declaration cannot have two precision qualifiers"
                    );
                    qualifier.precision = Some(precision);
                    QualifierOrder::Precision
                }
                _ => {
                    if !qualifier.layout.keys.is_empty() {
                        self.require_feature(
                            feature::SHADING_LANGUAGE_420PACK_OR_ES,
                            "a second `layout`",
                        )?;
                    }
                    self.parse_layout(&mut qualifier.layout)?;
                    if previous_order < QualifierOrder::Auxiliary {
                        previous_order
                    } else {
                        QualifierOrder::Interpolation
                    }
                }
            };
            ensure!(
                allows_any_order || order >= previous_order,
                self.location,
                "{} does not allow this order of qualifiers",
                self.language
            );
            previous_order = order;
        }
        Ok(qualifier)
    }

    fn add_flag(&mut self, qualifier: &mut Qualifier, flag: QualifierFlags) -> Result<()> {
        let mut storage = QualifierFlags::STORAGE - QualifierFlags::CONST;
        if flag == QualifierFlags::OUT
            && self
                .language
                .extensions
                .contains(Extensions::EXT_GPU_SHADER4)
        {
            // `EXT_gpu_shader4` declares fragment outputs as `varying out`.
            storage -= QualifierFlags::VARYING;
        }
        let group = [
            storage,
            QualifierFlags::AUXILIARY,
            QualifierFlags::INTERPOLATION,
        ]
        .into_iter()
        .find(|group| group.contains(flag));
        let conflict = qualifier.flags & (group.unwrap_or(flag) - QualifierFlags::MEMORY);
        ensure!(
            conflict.is_empty(),
            self.location,
            "the qualifier `{}` conflicts with `{}`",
            flag.get_first_name(),
            conflict.get_first_name()
        );
        qualifier.flags |= flag;
        if flag == QualifierFlags::SUBROUTINE && self.next_is(Punct::LeftParen) {
            self.advance();
            loop {
                let Some(Type::Subroutine(name)) = self.peek_type() else {
                    return Err(self.create_syntax_error("a subroutine type"));
                };
                self.advance();
                qualifier.subroutine_types.push(name);
                if !self.eat(Punct::Comma) {
                    break;
                }
            }
            self.expect(Punct::RightParen)?;
        }
        Ok(())
    }

    /// Rejects all qualifiers except `flags`, `keys` and precision qualifiers. `description` names the declaration.
    pub(super) fn check_allowed_qualifiers(
        &self,
        qualifier: &Qualifier,
        flags: QualifierFlags,
        keys: LayoutKeys,
        description: &str,
    ) -> Result<()> {
        let flags = qualifier.flags - flags;
        let keys = qualifier.layout.keys - keys;
        ensure!(
            flags.is_empty(),
            self.location,
            "{description} cannot have the qualifier `{}`",
            flags.get_first_name()
        );
        ensure!(
            keys.is_empty(),
            self.location,
            "{description} cannot have the layout qualifier `{}`",
            keys.get_first_name()
        );
        Ok(())
    }

    /// Returns the storage class of a declaration at global scope.
    pub(super) fn get_global_storage(&self, qualifier: &Qualifier) -> Result<Storage> {
        let keywords = qualifier.flags & QualifierFlags::STORAGE;
        let stage = self.language.stage;
        if keywords == QualifierFlags::IN || keywords == QualifierFlags::OUT {
            self.require_feature(
                feature::IN_AND_OUT,
                format_args!("`{}` at global scope", keywords.get_first_name()),
            )?;
        }
        Ok(match (keywords, stage) {
            (QualifierFlags::IN, _)
            | (QualifierFlags::ATTRIBUTE, Stage::Vertex)
            | (QualifierFlags::VARYING, Stage::Fragment) => Storage::Input,
            (QualifierFlags::OUT, _)
            | (QualifierFlags::VARYING, Stage::Vertex | Stage::TessEvaluation | Stage::Geometry) => {
                Storage::Output
            }
            (_, Stage::Fragment) if keywords == QualifierFlags::VARYING | QualifierFlags::OUT => {
                Storage::Output
            }
            (QualifierFlags::INOUT, Stage::Fragment)
                if self.has_feature(feature::FRAMEBUFFER_FETCH.with_min_version(130, 300)) =>
            {
                Storage::Output
            }
            (QualifierFlags::UNIFORM, _) => Storage::Uniform,
            (QualifierFlags::BUFFER, _) => Storage::Buffer,
            (QualifierFlags::SHARED, Stage::Compute) => Storage::Shared,
            _ if (keywords - QualifierFlags::CONST).is_empty() => Storage::Private,
            _ if keywords.contains(QualifierFlags::CONST) => bail!(
                self.location,
                "`const` cannot be combined with `{}`",
                (keywords - QualifierFlags::CONST).get_first_name()
            ),
            _ => bail!(
                self.location,
                "a global variable in a {} shader cannot be `{}`",
                stage.name(),
                keywords.get_first_name()
            ),
        })
    }
}
