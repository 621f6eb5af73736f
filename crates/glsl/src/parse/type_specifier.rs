//! Type specifiers: type names, array dimensions, structures and precision qualifiers.

use super::Parser;
use super::conversion::{has_same_members, is_unsized};
use super::layout::LayoutKeys;
use super::scope::Declaration;
use crate::builtin;
use crate::diagnostic::{Result, bail, ensure};
use crate::feature;
use crate::keyword::{IdentifierClass, Keyword, QualifierFlags};
use crate::limit::{
    MAX_MEMBERS, MAX_TYPE_DEPTH, MAX_TYPE_MEMBERS, MAX_TYPE_SCALARS, MAX_VARIABLE_SCALARS,
};
use crate::token::{Punct, Symbol};
use foldhash::HashSet;
use vitriol_ir::{Member, Precision, Qualifiers, Scalar, Type};

/// Returns the type whose default precision applies to `ty`, or `None` if `ty` cannot have a precision.
fn get_precision_class(ty: &Type) -> Option<Type> {
    let ty = ty.without_arrays();
    match ty.scalar() {
        Some(Scalar::Float) => Some(Type::FLOAT),
        Some(Scalar::Int | Scalar::Uint) => Some(Type::INT),
        _ => matches!(ty, Type::Sampler(_) | Type::Image(_) | Type::AtomicUint).then(|| ty.clone()),
    }
}

/// Returns the nesting depth of `ty` and adds its members, recursively, to `member_count`. Stops once the count
/// exceeds [`MAX_TYPE_MEMBERS`].
fn measure_type(ty: &Type, member_count: &mut u32) -> u32 {
    *member_count += ty.members().len() as u32;
    match ty.as_array() {
        _ if *member_count > MAX_TYPE_MEMBERS => 0,
        Some(array) => 1 + measure_type(&array.element, member_count),
        None => ty
            .members()
            .iter()
            .map(|member| 1 + measure_type(&member.ty, member_count))
            .max()
            .unwrap_or(0),
    }
}

/// The members of a structure or block that have been parsed so far.
#[derive(Default)]
pub(super) struct MemberList {
    pub list: Vec<Member>,
    pub names: Vec<Symbol>,
    name_set: HashSet<Symbol>,
    /// The member count, including the members of nested structures.
    total_count: u32,
}

impl Parser<'_> {
    /// Returns the type that the next token names, if any.
    pub(super) fn peek_type(&self) -> Option<Type> {
        match self.peek_identifier()? {
            (_, IdentifierClass::Type(ty)) => Some(ty.clone()),
            (name, IdentifierClass::Name) => match self.scopes.find_declaration(name) {
                Some(Declaration::Type(ty)) => Some(ty.clone()),
                Some(_) => None,
                None => builtin::uniform::find_structure_type(&self.symbols[name], &self.language),
            },
            _ => None,
        }
    }

    /// Parses a type specifier, which can define a structure.
    pub(super) fn parse_type_specifier(&mut self) -> Result<Type> {
        if !self.eat_keyword(Keyword::Struct) {
            return self.parse_named_type();
        }
        let structure = self.parse_nested(Self::parse_structure)?;
        self.parse_type_dimensions(structure)
    }

    pub(super) fn parse_named_type(&mut self) -> Result<Type> {
        let Some(ty) = self.peek_type() else {
            return Err(self.create_syntax_error("a type"));
        };
        self.advance();
        self.parse_type_dimensions(ty)
    }

    /// Parses the type of a member. Only GLSL 1.10 allows an embedded structure definition.
    pub(super) fn parse_member_type(&mut self) -> Result<Type> {
        if self.language.version == 110 {
            self.parse_type_specifier()
        } else {
            self.parse_named_type()
        }
    }

    fn parse_type_dimensions(&mut self, element: Type) -> Result<Type> {
        let ty = self.parse_array_dimensions(element)?;
        if ty.is_array() && !self.language.es {
            self.require_feature(feature::ARRAY_VALUES, "an array type")?;
        }
        Ok(ty)
    }

    /// Parses optional array dimensions, and applies them to `element`.
    pub(super) fn parse_array_dimensions(&mut self, element: Type) -> Result<Type> {
        if self.next_is(Punct::LeftBracket) {
            self.parse_nested(|parser| parser.parse_array_specifier(element))
        } else {
            Ok(element)
        }
    }

    fn parse_array_specifier(&mut self, element: Type) -> Result<Type> {
        self.advance();
        let length = if self.next_is(Punct::RightBracket) {
            None
        } else {
            Some(self.parse_array_size()?)
        };
        self.expect(Punct::RightBracket)?;
        let element = self.parse_array_dimensions(element)?;
        ensure!(
            element != Type::Void,
            self.location,
            "an array cannot have the element type `void`"
        );
        if element.is_array() {
            self.require_feature(feature::ARRAYS_OF_ARRAYS, "an array of arrays")?;
        }
        self.check_type_limits(Type::array(element, length))
    }

    fn parse_array_size(&mut self) -> Result<u32> {
        let value = self.parse_operand(Self::parse_conditional)?.value;
        match self.get_constant_integer(value) {
            Some(length @ 1..) => Ok(length as u32),
            Some(length) => bail!(
                self.location,
                "the array size {length} must be greater than zero"
            ),
            None => bail!(
                self.location,
                "an array size must be a constant integer expression"
            ),
        }
    }

    /// Counts the cost of traversing `ty` toward the complexity limit, and returns the nesting depth of `ty`.
    pub(super) fn visit_type(&self, ty: &Type) -> Result<u32> {
        let mut member_count = 0;
        let depth = measure_type(ty, &mut member_count);
        self.count_visits(member_count as usize * 2).map(|()| depth)
    }

    pub(super) fn check_type_limits(&self, ty: Type) -> Result<Type> {
        ensure!(
            self.visit_type(&ty)? <= MAX_TYPE_DEPTH,
            self.location,
            "a type nests deeper than {MAX_TYPE_DEPTH} levels"
        );
        ensure!(
            ty.component_count() <= MAX_TYPE_SCALARS,
            self.location,
            "`{ty}` has more than {MAX_TYPE_SCALARS} scalars"
        );
        Ok(ty)
    }

    pub(super) fn check_variable_size(&self, ty: &Type) -> Result<()> {
        self.visit_type(ty)?;
        let is_within_limit = ty.component_count() <= MAX_VARIABLE_SCALARS;
        ensure!(
            is_within_limit,
            self.location,
            "`{ty}` exceeds the limit of {MAX_VARIABLE_SCALARS} scalars for a variable outside a buffer"
        );
        Ok(())
    }

    fn parse_structure(&mut self) -> Result<Type> {
        let name = if self.next_is(Punct::LeftBrace) {
            None
        } else {
            Some(self.expect_new_name()?)
        };
        self.expect(Punct::LeftBrace)?;
        let mut members = MemberList::default();
        while members.list.is_empty() || !self.next_is(Punct::RightBrace) {
            self.parse_structure_member_declaration(&mut members)?;
        }
        self.advance();
        let ty = self.check_type_limits(Type::new_struct(
            name.map(|name| self.symbols.get_name(name))
                .unwrap_or_default(),
            members.list,
        ))?;
        let Some(name) = name else { return Ok(ty) };
        if let Some(Declaration::Type(previous)) = self.scopes.find_in_current_scope(name)
            && self.has_feature(feature::REPEATED_STRUCTURES)
            && has_same_members(previous, &ty)
        {
            return Ok(previous.clone());
        }
        self.declare_name(name, Declaration::Type(ty.clone()))?;
        Ok(ty)
    }

    /// Parses one member declaration, which can have several declarators.
    fn parse_structure_member_declaration(&mut self, members: &mut MemberList) -> Result<()> {
        let qualifier = self.parse_qualifiers()?;

        let base = self.parse_member_type()?;
        self.check_allowed_qualifiers(
            &self.strip_image_qualifiers(&qualifier, &base, false),
            QualifierFlags::empty(),
            LayoutKeys::empty(),
            "a structure member",
        )?;
        if let Type::Image(image) = base.without_arrays()
            && self.has_feature(feature::BINDLESS)
        {
            self.check_image(*image, &qualifier.to_ir())?;
        }
        loop {
            let name = self.expect_new_name()?;
            let ty = self.parse_array_dimensions(base.clone())?;
            ensure!(
                !is_unsized(&ty),
                self.location,
                "the structure member `{}` requires an explicit array size",
                &self.symbols[name]
            );
            let is_allowed = !matches!(ty.without_arrays(), Type::AtomicUint | Type::Subroutine(_));
            ensure!(
                is_allowed,
                self.location,
                "the structure member `{}` cannot have type `{ty}`",
                &self.symbols[name]
            );
            let qualifiers = Qualifiers {
                precision: self.resolve_precision(qualifier.precision, &ty)?,
                ..Qualifiers::default()
            };
            self.add_member(members, name, ty, qualifiers)?;
            if !self.eat(Punct::Comma) {
                return self.expect(Punct::Semicolon);
            }
        }
    }

    pub(super) fn add_member(
        &self,
        members: &mut MemberList,
        name: Symbol,
        ty: Type,
        qualifiers: Qualifiers,
    ) -> Result<()> {
        let text = &self.symbols[name];
        ensure!(
            ty != Type::Void,
            self.location,
            "the member `{text}` cannot be void"
        );
        let is_new_name = members.name_set.insert(name);
        ensure!(is_new_name, self.location, "duplicate member name `{text}`");
        ensure!(
            members.list.len() < MAX_MEMBERS,
            self.location,
            "a structure or block has more than {MAX_MEMBERS} members"
        );
        members.total_count += 1;
        measure_type(&ty, &mut members.total_count);
        ensure!(
            members.total_count <= MAX_TYPE_MEMBERS,
            self.location,
            "a type has more than {MAX_TYPE_MEMBERS} members in all"
        );
        members.names.push(name);
        members.list.push(Member {
            name: self.symbols.get_name(name),
            ty,
            qualifiers,
        });
        Ok(())
    }

    /// Returns the `declared` precision, or the default for `ty`. Desktop GLSL accepts precision qualifiers but ignores
    /// them.
    pub(super) fn resolve_precision(
        &self,
        declared: Option<Precision>,
        ty: &Type,
    ) -> Result<Option<Precision>> {
        let Some(class) = get_precision_class(ty) else {
            ensure!(
                declared.is_none(),
                self.location,
                "`{ty}` cannot have a precision qualifier"
            );
            return Ok(None);
        };
        if !self.language.es {
            return Ok(None);
        }
        let precision = declared.or_else(|| self.scopes.get_default_precision(&class));
        ensure!(
            precision.is_some(),
            self.location,
            "`{ty}` requires a precision qualifier, because `{class}` has no default precision"
        );
        ensure!(
            class != Type::AtomicUint || precision == Some(Precision::High),
            self.location,
            "`{class}` must be highp"
        );
        Ok(precision)
    }

    /// Parses a precision statement after the `precision` keyword.
    pub(super) fn parse_precision_statement(&mut self) -> Result<()> {
        let Some(Keyword::Precision(precision)) = self.peek_keyword() else {
            return Err(self.create_syntax_error("a precision qualifier"));
        };
        self.advance();
        let ty = self.parse_named_type()?;
        ensure!(
            get_precision_class(&ty).as_ref() == Some(&ty),
            self.location,
            "`{ty}` cannot have a default precision"
        );
        self.resolve_precision(Some(precision), &ty)?;
        self.scopes.set_default_precision(ty, precision);
        self.expect(Punct::Semicolon)
    }
}
