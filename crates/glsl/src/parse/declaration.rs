//! Variable declarations.

use super::Parser;
use super::conversion::{infer_array_sizes, is_same_type, is_unsized};
use super::layout::LayoutKeys;
use super::qualifier::Qualifier;
use super::scope::{Declaration, Variable};
use super::value::Value;
use crate::diagnostic::{Result, bail, ensure};
use crate::feature;
use crate::keyword::{Keyword, QualifierFlags};
use crate::token::{Punct, Symbol, TokenKind};
use vitriol_ir::{Global, GlobalId, Local, Memory, Storage, Type};

impl Parser<'_> {
    /// Parses a declaration or a function definition.
    pub(super) fn parse_declaration(&mut self) -> Result<()> {
        if self.eat_keyword(Keyword::DefaultPrecision) {
            return self.parse_precision_statement();
        }
        let qualifier = self.parse_qualifiers()?;
        if !qualifier.is_empty() {
            if self.eat(Punct::Semicolon) {
                return self.apply_default_layout(&qualifier);
            }
            match self.peek_ahead(1) {
                TokenKind::Punct(Punct::LeftBrace) if self.peek_name().is_some() => {
                    return self.parse_interface_block(&qualifier);
                }
                TokenKind::Punct(Punct::Comma | Punct::Semicolon) if self.peek_type().is_none() => {
                    return self.parse_qualifier_redeclaration(&qualifier);
                }
                _ => {}
            }
        }
        let defines_structure = self.peek_keyword() == Some(Keyword::Struct);
        let base = self.parse_type_specifier()?;
        if self.peek_ahead(1) == TokenKind::Punct(Punct::LeftParen) {
            ensure!(
                !defines_structure || !self.language.is_version_at_least(130, 300),
                self.location,
                "a structure cannot be defined in a return type"
            );
            return self.parse_function(&qualifier, base);
        } else if self.next_is(Punct::Semicolon) || self.next_is(Punct::Comma) {
            self.handle_empty_declaration(&qualifier, &base)?;
        } else {
            self.parse_declarator(&qualifier, &base)?;
        }
        while self.eat(Punct::Comma) {
            self.parse_declarator(&qualifier, &base)?;
        }
        self.expect(Punct::Semicolon)
    }

    /// Handles a declaration without a declarator, which defines a structure or sets the default atomic counter offset.
    fn handle_empty_declaration(&mut self, qualifier: &Qualifier, ty: &Type) -> Result<()> {
        ensure!(
            !self.language.es || !is_unsized(ty),
            self.location,
            "the array type `{ty}` requires an explicit size"
        );
        ensure!(
            !qualifier.flags.contains(QualifierFlags::BUFFER),
            self.location,
            "a `buffer` declaration must be a named block"
        );
        if qualifier.precision.is_some() {
            self.resolve_precision(qualifier.precision, ty)?;
        }
        if *ty == Type::AtomicUint
            && qualifier
                .layout
                .keys
                .contains(LayoutKeys::BINDING | LayoutKeys::OFFSET)
        {
            self.assign_counter_offset(&mut qualifier.to_ir(), 0)?;
        }
        Ok(())
    }

    /// Parses a variable declaration in a loop condition, and returns the variable's value.
    pub(super) fn parse_condition_declaration(&mut self) -> Result<Value> {
        let qualifier = self.parse_qualifiers()?;
        let base = self.parse_named_type()?;
        let name = self
            .peek_name()
            .ok_or_else(|| self.create_syntax_error("an identifier"))?;
        ensure!(
            self.peek_ahead(1) == TokenKind::Punct(Punct::Assign),
            self.location,
            "the variable `{}` in a condition requires an initializer",
            &self.symbols[name]
        );
        self.parse_declarator(&qualifier, &base)?;
        self.find_variable(name)
            .map(|variable| self.use_variable(variable))
    }

    /// Parses one declarator. The variable's scope starts after its initializer.
    fn parse_declarator(&mut self, qualifier: &Qualifier, base: &Type) -> Result<()> {
        let name = self.expect_name()?;
        let location = self.location;
        let mut ty = self.parse_array_dimensions(base.clone())?;
        ensure!(
            ty != Type::Void,
            location,
            "the variable `{}` cannot be void",
            &self.symbols[name]
        );
        let mut initializer = None;
        if self.eat(Punct::Assign) {
            let value = self.parse_initializer(&ty)?;
            if ty.is_array() {
                self.require_feature(feature::ARRAY_VALUES, "initializing an array")?;
            }
            ty = infer_array_sizes(&ty, &self.type_of(value));
            initializer = Some(self.convert_implicitly(
                value,
                &ty,
                format_args!("the initializer of `{}`", &self.symbols[name]),
            )?);
        }
        self.location = location;
        if self.scopes.is_global() && self.symbols[name].starts_with("gl_") {
            ensure!(
                initializer.is_none(),
                location,
                "the built-in variable `{}` cannot have an initializer",
                &self.symbols[name]
            );
            return self.redeclare_built_in(name, qualifier, ty);
        }
        self.check_not_reserved(name)?;
        self.check_variable_size(&ty)?;
        let text = &self.symbols[name];
        ensure!(
            initializer.is_some() || !qualifier.flags.contains(QualifierFlags::CONST),
            location,
            "the `const` variable `{text}` requires an initializer"
        );
        ensure!(
            initializer.is_none() || !self.is_opaque(&ty),
            location,
            "`{text}` has the opaque type `{ty}` and cannot have an initializer"
        );
        ensure!(
            !is_unsized(&ty.part_type(0)),
            location,
            "only the outermost dimension of `{text}` can be unsized"
        );
        let qualifier = &*self.strip_image_qualifiers(
            qualifier,
            &ty,
            qualifier.flags.contains(QualifierFlags::UNIFORM),
        );
        if self.scopes.is_global() {
            self.declare_global_variable(name, qualifier, ty, initializer)
        } else {
            self.declare_local_variable(name, qualifier, ty, initializer)
        }
    }

    /// Returns true if type `new` redeclares the unsized array type `previous`. Fails if the new size does not exceed
    /// `max_index`, the largest constant index used so far.
    pub(super) fn check_array_redeclaration(
        &self,
        previous: &Type,
        new: &Type,
        max_index: Option<u32>,
    ) -> Result<bool> {
        let resizes = is_unsized(previous)
            && new.is_array()
            && is_same_type(&previous.part_type(0), &new.part_type(0));
        if resizes
            && let Some(length) = new.length()
            && let Some(index) = max_index
        {
            ensure!(
                index < length,
                self.location,
                "the array has already been indexed with {index}, which is out of bounds for `{new}`"
            );
        }
        Ok(resizes)
    }

    fn declare_local_variable(
        &mut self,
        name: Symbol,
        qualifier: &Qualifier,
        ty: Type,
        initializer: Option<Value>,
    ) -> Result<()> {
        self.check_allowed_qualifiers(
            qualifier,
            QualifierFlags::CONST | QualifierFlags::PRECISE,
            LayoutKeys::empty(),
            "a local variable",
        )?;
        ensure!(
            !self.is_opaque(&ty),
            self.location,
            "the local variable `{}` cannot have the opaque type `{ty}`",
            &self.symbols[name]
        );
        ensure!(
            !self.language.es || !is_unsized(&ty),
            self.location,
            "the array `{}` requires an explicit size",
            &self.symbols[name]
        );
        let precision = self.resolve_precision(qualifier.precision, &ty)?;
        let is_read_only = qualifier.flags.contains(QualifierFlags::CONST);
        if is_read_only {
            match initializer.and_then(|value| self.get_constant(value)) {
                Some(value) => {
                    return self
                        .declare_name(name, Declaration::Variable(Variable::Constant(value, ty)));
                }
                None => self.require_feature(
                    feature::SHADING_LANGUAGE_420PACK,
                    "a `const` variable with a non-constant initializer",
                )?,
            }
        }
        let previous = match self.scopes.find_in_current_scope(name) {
            Some(&Declaration::Variable(Variable::Local { id, .. })) => {
                let max_index = self.body.max_indices.get(&id).copied().flatten();
                self.check_array_redeclaration(&self.b.function().locals[id].ty, &ty, max_index)?
                    .then_some(id)
            }
            _ => None,
        };
        let local = Local {
            name: self.symbols.get_name(name),
            ty,
            precision,
            precise: qualifier.flags.contains(QualifierFlags::PRECISE),
        };
        let id = if let Some(id) = previous {
            self.b.function_mut().locals[id] = local;
            id
        } else {
            let id = self.b.add_local(local);
            self.declare_name(
                name,
                Declaration::Variable(Variable::Local {
                    id,
                    is_read_only,
                    memory: Memory::empty(),
                }),
            )?;
            id
        };
        if let Some(value) = initializer {
            self.b.store(self.b.local(id), value.expr);
        }
        Ok(())
    }

    fn declare_global_variable(
        &mut self,
        name: Symbol,
        qualifier: &Qualifier,
        ty: Type,
        initializer: Option<Value>,
    ) -> Result<()> {
        let mut global = Global {
            used: false,
            ..Global::new(
                self.symbols.get_name(name),
                ty,
                self.get_global_storage(qualifier)?,
            )
        };
        global.constant = qualifier.flags.contains(QualifierFlags::CONST);
        global.qualifiers = qualifier.to_ir();
        global.qualifiers.precision = self.resolve_precision(qualifier.precision, &global.ty)?;
        let may_be_opaque = global.storage == Storage::Uniform;
        ensure!(
            may_be_opaque || !self.is_opaque(&global.ty),
            self.location,
            "`{}` has the opaque type `{}` and must be a uniform",
            global.name,
            global.ty
        );
        match global.storage {
            Storage::Input | Storage::Output => {
                self.check_interface_variable(qualifier, &mut global)?
            }
            Storage::Uniform => self.check_uniform_variable(qualifier, &mut global)?,
            Storage::Buffer => bail!(
                self.location,
                "the buffer variable `{}` must be declared in a block",
                global.name
            ),
            Storage::Shared => self.check_allowed_qualifiers(
                qualifier,
                QualifierFlags::SHARED | QualifierFlags::PRECISE,
                LayoutKeys::empty(),
                "a shared variable",
            )?,
            _ => self.check_allowed_qualifiers(
                qualifier,
                QualifierFlags::CONST | QualifierFlags::PRECISE,
                LayoutKeys::empty(),
                "a global variable",
            )?,
        }
        self.check_sized_in_es(&global)?;
        global.initializer = initializer.and_then(|value| self.get_constant(value));
        if initializer.is_some() {
            self.count_visits(global.ty.component_count() as usize)?;
            self.check_global_initializer(&global)?;
        }
        let runtime_initializer = initializer.filter(|_| global.initializer.is_none());
        let id = self.add_or_resize_global(
            name,
            Global {
                assigned: runtime_initializer.is_some(),
                ..global
            },
        )?;
        if let Some(value) = runtime_initializer {
            self.b.store(self.b.global(id), value.expr);
        }
        Ok(())
    }

    /// ESSL has no implicitly sized arrays, except per-vertex arrays, which a layout qualifier sizes.
    pub(super) fn check_sized_in_es(&self, global: &Global) -> Result<()> {
        let is_allowed = !self.language.es
            || !is_unsized(&global.ty)
            || global.is_per_vertex(self.language.stage);
        ensure!(
            is_allowed,
            self.location,
            "the array `{}` requires an explicit size",
            global.name
        );
        Ok(())
    }

    fn check_global_initializer(&self, global: &Global) -> Result<()> {
        match global.storage {
            Storage::Private => {}
            Storage::Uniform => {
                self.require_feature(feature::UNIFORM_INITIALIZERS, "initializing a uniform")?
            }
            _ => bail!(
                self.location,
                "`{}` cannot have an initializer",
                global.name
            ),
        }
        let allows_non_constant = global.storage == Storage::Private
            && !global.constant
            && self.has_feature(feature::NON_CONSTANT_GLOBAL_INITIALIZERS);
        ensure!(
            allows_non_constant || global.initializer.is_some(),
            self.location,
            "the initializer of `{}` must be a constant expression",
            global.name
        );
        Ok(())
    }

    /// Declares `global`, or sets the size of a previously declared unsized array with the same name.
    fn add_or_resize_global(&mut self, name: Symbol, global: Global) -> Result<GlobalId> {
        if let Some(&Declaration::Variable(Variable::Global(id))) =
            self.scopes.find_in_current_scope(name)
        {
            let previous = &mut self.b.module_mut().globals[id];
            if previous.storage == global.storage
                && self.check_array_redeclaration(&previous.ty, &global.ty, previous.max_index)?
            {
                previous.ty = global.ty;
                previous.initializer = global.initializer;
                return Ok(id);
            }
        }
        let constant = global
            .initializer
            .clone()
            .filter(|_| global.constant)
            .map(|value| Variable::Constant(value, global.ty.clone()));
        let id = self.b.add_global(global);
        self.declare_name(
            name,
            Declaration::Variable(constant.unwrap_or(Variable::Global(id))),
        )?;
        Ok(id)
    }

    /// Parses `invariant a, b;` or `precise a, b;`.
    fn parse_qualifier_redeclaration(&mut self, qualifier: &Qualifier) -> Result<()> {
        self.check_allowed_qualifiers(
            qualifier,
            QualifierFlags::INVARIANT | QualifierFlags::PRECISE,
            LayoutKeys::empty(),
            "a declaration without a type",
        )?;
        ensure!(
            qualifier.precision.is_none(),
            self.location,
            "a declaration without a type cannot have a precision qualifier"
        );
        loop {
            let name = self.expect_name()?;
            self.add_qualifiers_to_variable(name, qualifier.flags)?;
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::Semicolon);
            }
        }
    }

    fn add_qualifiers_to_variable(&mut self, name: Symbol, flags: QualifierFlags) -> Result<()> {
        let variable = self.find_variable(name)?;
        let text = &self.symbols[name];
        let is_invariant = flags.contains(QualifierFlags::INVARIANT);
        let (id, member) = match variable {
            Variable::Global(id) if self.scopes.is_global() => (id, None),
            Variable::Member(id, member) if self.scopes.is_global() => (id, Some(member as usize)),
            Variable::Local { id, .. }
                if !is_invariant && self.scopes.find_in_current_scope(name).is_some() =>
            {
                ensure!(
                    !self.body.used_locals.contains(&id),
                    self.location,
                    "`{text}` cannot be qualified after its use"
                );
                self.b.function_mut().locals[id].precise = true;
                return Ok(());
            }
            _ => bail!(
                self.location,
                "`{text}` cannot be redeclared as `{}` in this scope",
                flags.get_first_name()
            ),
        };
        let global = &mut self.b.module_mut().globals[id];
        ensure!(
            !global.used,
            self.location,
            "`{text}` cannot be qualified after its use"
        );
        if is_invariant {
            self.check_invariant(global.storage, global.qualifiers.built_in)?;
        }
        let qualifiers = match (member, &mut global.ty) {
            (Some(member), Type::Struct(block)) => {
                &mut std::sync::Arc::make_mut(block).members[member].qualifiers
            }
            _ => &mut global.qualifiers,
        };
        qualifiers.invariant |= is_invariant;
        qualifiers.precise |= flags.contains(QualifierFlags::PRECISE);
        Ok(())
    }
}
