//! The scoped symbol table, and the default precisions.

use super::Parser;
use crate::diagnostic::{Result, ensure};
use crate::language::Language;
use crate::token::Symbol;
use vitriol_ir::{
    Constant, Dimension, GlobalId, ImageType, LocalId, Memory, Precision, Stage, Storage, Type,
};
use vitriol_options::ShaderOptions;

#[derive(Clone)]
pub(super) enum Declaration {
    Variable(Variable),
    /// A structure or subroutine type.
    Type(Type),
    Function,
    /// A block name, with a bit for each [`Storage`] that has a block of this name.
    Block(u8),
}

#[derive(Clone)]
pub(super) enum Variable {
    Constant(Constant, Type),
    Global(GlobalId),
    /// The low 64 bits of a subgroup mask, for `ARB_shader_ballot`. The global has 128 bits, as in Vulkan.
    NarrowMask(GlobalId),
    /// A member of a block that has no instance name.
    Member(GlobalId, u32),
    Local {
        id: LocalId,
        is_read_only: bool,
        memory: Memory,
    },
}

struct Binding {
    name: Symbol,
    declaration: Declaration,
    /// The index of the binding that this binding shadows.
    shadowed: Option<usize>,
}

/// The lengths of the `bindings` and `precisions` stacks when a scope was entered.
#[derive(Clone, Copy, Default)]
struct ScopeStart {
    binding_count: usize,
    precision_count: usize,
}

pub(super) struct Scopes {
    bindings: Vec<Binding>,
    /// The index in `bindings` of the visible binding of each symbol.
    visible: Vec<Option<usize>>,
    precisions: Vec<(Type, Precision)>,
    /// One entry per open local scope.
    starts: Vec<ScopeStart>,
}

impl Scopes {
    pub fn new(symbol_count: usize, language: &Language) -> Self {
        let sampler = |dimension| (Type::Sampler(ImageType::new(dimension)), Precision::Low);
        let mut precisions = [Dimension::D2, Dimension::Cube, Dimension::External]
            .map(sampler)
            .to_vec();
        precisions.push((Type::AtomicUint, Precision::High));
        if language.version == 100 {
            // `EXT_shadow_samplers` gives `sampler2DShadow` a default precision, unlike ESSL 3.00.
            precisions.push((
                Type::Sampler(ImageType {
                    shadow: true,
                    ..ImageType::new(Dimension::D2)
                }),
                Precision::Low,
            ));
        }
        if language.es
            && language
                .options
                .contains(ShaderOptions::ALLOW_MISSING_PRECISION)
        {
            precisions.push((Type::FLOAT, Precision::High));
        }
        match language.stage {
            Stage::Fragment => precisions.push((Type::INT, Precision::Medium)),
            _ => precisions.extend([(Type::INT, Precision::High), (Type::FLOAT, Precision::High)]),
        }
        Self {
            bindings: Vec::new(),
            visible: vec![None; symbol_count],
            precisions,
            starts: Vec::new(),
        }
    }

    pub fn is_global(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn push_scope(&mut self) {
        self.starts.push(ScopeStart {
            binding_count: self.bindings.len(),
            precision_count: self.precisions.len(),
        });
    }

    pub fn pop_scope(&mut self) {
        let Some(start) = self.starts.pop() else {
            return;
        };
        for binding in self.bindings.drain(start.binding_count..).rev() {
            self.visible[binding.name.index()] = binding.shadowed;
        }
        self.precisions.truncate(start.precision_count);
    }

    fn get_current_start(&self) -> ScopeStart {
        self.starts.last().copied().unwrap_or_default()
    }

    pub fn find_declaration(&self, name: Symbol) -> Option<&Declaration> {
        Some(&self.bindings[self.visible[name.index()]?].declaration)
    }

    /// Looks up `name` in the innermost scope only.
    pub fn find_in_current_scope(&self, name: Symbol) -> Option<&Declaration> {
        self.visible[name.index()]
            .filter(|&index| index >= self.get_current_start().binding_count)
            .and_then(|_| self.find_declaration(name))
    }

    pub fn bind_name(&mut self, name: Symbol, declaration: Declaration) {
        let shadowed = self.visible[name.index()].replace(self.bindings.len());
        self.bindings.push(Binding {
            name,
            declaration,
            shadowed,
        });
    }

    pub fn get_default_precision(&self, ty: &Type) -> Option<Precision> {
        self.precisions
            .iter()
            .rfind(|(key, _)| key == ty)
            .map(|(_, precision)| *precision)
    }

    pub fn set_default_precision(&mut self, ty: Type, precision: Precision) {
        let start = self.get_current_start().precision_count;
        match self.precisions[start..]
            .iter_mut()
            .find(|(key, _)| *key == ty)
        {
            Some(entry) => entry.1 = precision,
            None => self.precisions.push((ty, precision)),
        }
    }
}

impl Parser<'_> {
    /// Declares `name` in the innermost scope, and rejects an invalid redeclaration.
    pub(super) fn declare_name(&mut self, name: Symbol, declaration: Declaration) -> Result<()> {
        let declaration = match (self.scopes.find_in_current_scope(name), declaration) {
            (Some(Declaration::Function), Declaration::Function) => return Ok(()),
            (Some(Declaration::Block(old)), Declaration::Block(new)) if old & new == 0 => {
                Declaration::Block(old | new)
            }
            // GLSL 1.10 has separate name spaces for functions and variables, so a variable does not hide a function.
            (Some(Declaration::Variable(_)), Declaration::Function)
                if self.language.version == 110 =>
            {
                return Ok(());
            }
            (Some(Declaration::Function), declaration @ Declaration::Variable(_))
                if self.language.version == 110 =>
            {
                declaration
            }
            (previous, declaration) => {
                ensure!(
                    previous.is_none(),
                    self.location,
                    "`{}` is already declared in this scope",
                    &self.symbols[name]
                );
                declaration
            }
        };
        self.scopes.bind_name(name, declaration);
        Ok(())
    }

    pub(super) fn declare_block_name(&mut self, name: Symbol, storage: Storage) -> Result<()> {
        self.declare_name(name, Declaration::Block(1 << storage as u8))
    }
}
