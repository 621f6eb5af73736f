//! Macro definition and expansion.
//!
//! Replacement lists are pushed onto one stack that is read before the source, so nested macros expand without
//! recursion. Only the pre-expansion of arguments recurses.

use super::Preprocessor;
use super::scanner::Scanner;
use crate::diagnostic::{Location, Result, bail, ensure};
use crate::limit::{MAX_EXPANDED_TOKENS, MAX_NESTING};
use crate::token::{Punct, Symbol, Token, TokenKind};
use foldhash::HashMap;
use std::cell::Cell;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Macro {
    /// The index of each parameter, or `None` for an object-like macro.
    parameters: Option<HashMap<Symbol, usize>>,
    body: Vec<Token>,
    is_expanding: Cell<bool>,
}

pub(super) enum PendingItem {
    Token(Token),
    EndOfMacro(Rc<Macro>),
}

impl Macro {
    fn get_parameter_index(&self, token: &Token) -> Option<usize> {
        let TokenKind::Identifier(name) = token.kind else {
            return None;
        };
        self.parameters.as_ref()?.get(&name).copied()
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let spelling =
            |(index, token): (usize, &Token)| (token.kind, index > 0 && token.follows_space);
        self.parameters == other.parameters
            && self.body.iter().enumerate().map(spelling).eq(other
                .body
                .iter()
                .enumerate()
                .map(spelling))
    }
}

impl Preprocessor<'_> {
    pub(super) fn predefine_macro(&mut self, name: &str, value: u32) {
        let body = vec![self.create_number_token(value, Location::default())];
        self.macros.insert(
            self.symbols.intern(name),
            Rc::new(Macro {
                body,
                ..Macro::default()
            }),
        );
    }

    fn create_number_token(&mut self, value: u32, location: Location) -> Token {
        Token::new(
            TokenKind::Number(self.symbols.intern(&value.to_string())),
            location,
        )
    }

    pub(super) fn is_defined(&self, name: Symbol) -> bool {
        self.macros.contains_key(&name) || name == self.line_macro || name == self.file_macro
    }

    /// Parses the macro name of `#define` or `#undef` and rejects reserved names. Also returns the remaining tokens.
    fn parse_macro_name<'t>(
        &mut self,
        line: &'t [Token],
        may_be_predefined: bool,
        location: Location,
    ) -> Result<(Symbol, &'t [Token])> {
        let [
            Token {
                kind: TokenKind::Identifier(name),
                ..
            },
            rest @ ..,
        ] = line
        else {
            bail!(location, "expected a macro name")
        };
        let text = &self.symbols[*name];
        let is_predefined = matches!(text, "__LINE__" | "__FILE__" | "__VERSION__");
        let is_built_in =
            text == "defined" || (is_predefined && (self.language.es || !may_be_predefined));
        ensure!(
            !is_built_in && !text.starts_with("GL_"),
            location,
            "the macro name `{text}` is reserved"
        );
        if text.contains("__") {
            self.log.add_warning(
                location,
                format_args!("the macro name `{text}` contains the reserved sequence `__`"),
            );
        }
        Ok((*name, rest))
    }

    pub(super) fn handle_undef(&mut self, line: &[Token], location: Location) -> Result<()> {
        let (name, rest) = self.parse_macro_name(line, true, location)?;
        self.macros.remove(&name);
        self.expect_end_of_directive(rest)
    }

    pub(super) fn handle_define(&mut self, line: &[Token], location: Location) -> Result<()> {
        let (name, mut body) = self.parse_macro_name(line, false, location)?;
        let mut parameters = None;
        if body
            .first()
            .is_some_and(|token| token.is_punct(Punct::LeftParen) && !token.follows_space)
        {
            let Some(close) = body
                .iter()
                .position(|token| token.is_punct(Punct::RightParen))
            else {
                bail!(
                    location,
                    "missing `)` in the parameter list of macro `{}`",
                    &self.symbols[name]
                )
            };
            let parameters = parameters.insert(HashMap::default());
            for (index, item) in body[1..close]
                .split(|token| token.is_punct(Punct::Comma))
                .enumerate()
            {
                match item {
                    [] if close == 1 => {}
                    [
                        Token {
                            kind: TokenKind::Identifier(name),
                            ..
                        },
                    ] => ensure!(
                        parameters.insert(*name, index).is_none(),
                        location,
                        "duplicate macro parameter `{}`",
                        &self.symbols[*name]
                    ),
                    _ => bail!(
                        location,
                        "each parameter of macro `{}` must be one identifier",
                        &self.symbols[name]
                    ),
                }
            }
            body = &body[close + 1..];
        }
        let is_paste = |token: &Token| token.is_punct(Punct::Paste);
        ensure!(
            !body.first().is_some_and(is_paste) && !body.last().is_some_and(is_paste),
            location,
            "`##` cannot start or end the replacement list of macro `{}`",
            &self.symbols[name]
        );
        ensure!(
            self.language.is_version_at_least(110, 310) || !body.iter().any(is_paste),
            location,
            "{} has no `##` operator",
            self.language
        );
        ensure!(
            !body.iter().any(|token| token.is_punct(Punct::Hash)),
            location,
            "the operator `#` in macro `{}` is not supported",
            &self.symbols[name]
        );
        let definition = Rc::new(Macro {
            parameters,
            body: body.to_vec(),
            ..Macro::default()
        });
        if let Some(previous) = self.macros.insert(name, definition.clone()) {
            ensure!(
                previous.is_same_as(&definition),
                location,
                "the macro `{}` is redefined",
                &self.symbols[name]
            );
        }
        Ok(())
    }

    fn next_unexpanded(&mut self) -> Result<Token> {
        loop {
            match self.pending.pop() {
                Some(PendingItem::EndOfMacro(definition)) => definition.is_expanding.set(false),
                Some(PendingItem::Token(mut token)) => {
                    if let TokenKind::Identifier(name) = token.kind {
                        token.is_expansion_disabled |= self
                            .macros
                            .get(&name)
                            .is_some_and(|found| found.is_expanding.get());
                    }
                    return Ok(token);
                }
                None => return self.next_from_source(),
            }
        }
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let token = self.next_unexpanded()?;
            let name = match token.kind {
                TokenKind::Identifier(name) if !token.is_expansion_disabled => name,
                _ => return Ok(token),
            };
            let location = token.location;
            if name == self.line_macro {
                return Ok(self.create_number_token(location.line, location));
            } else if name == self.file_macro {
                return Ok(self.create_number_token(location.source, location));
            } else if self.is_in_condition && &self.symbols[name] == "defined" {
                return self.evaluate_defined_operator(location);
            }
            let Some(definition) = self.macros.get(&name).cloned() else {
                return Ok(token);
            };
            let mut arguments = Vec::new();
            if let Some(parameters) = &definition.parameters {
                let next = self.next_unexpanded()?;
                if !next.is_punct(Punct::LeftParen) {
                    self.pending.push(PendingItem::Token(next));
                    return Ok(token);
                }
                arguments = self.collect_arguments(name, parameters.len(), location)?;
            }
            let replacement = self.substitute_arguments(&definition, &arguments, location)?;
            definition.is_expanding.set(true);
            self.pending.push(PendingItem::EndOfMacro(definition));
            self.pending
                .extend(replacement.into_iter().rev().map(PendingItem::Token));
        }
    }

    fn evaluate_defined_operator(&mut self, location: Location) -> Result<Token> {
        let mut operand = self.next_unexpanded()?;
        if operand.is_punct(Punct::LeftParen) {
            operand = self.next_unexpanded()?;
            let is_closed = operand.kind != TokenKind::End
                && self.next_unexpanded()?.is_punct(Punct::RightParen);
            ensure!(is_closed, location, "missing `)` after `defined(`");
        }
        let TokenKind::Identifier(name) = operand.kind else {
            bail!(location, "expected a macro name after `defined`")
        };
        Ok(self.create_number_token(self.is_defined(name).into(), location))
    }

    fn collect_arguments(
        &mut self,
        name: Symbol,
        parameter_count: usize,
        location: Location,
    ) -> Result<Vec<Vec<Token>>> {
        let mut arguments = Vec::with_capacity(parameter_count);
        let mut argument = Vec::new();
        let mut depth = 0usize;
        loop {
            let token = self.next_unexpanded()?;
            match token.kind {
                TokenKind::End => bail!(
                    location,
                    "unterminated argument list of macro `{}`",
                    &self.symbols[name]
                ),
                TokenKind::Punct(Punct::RightParen) if depth == 0 => break,
                TokenKind::Punct(Punct::Comma) if depth == 0 => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                TokenKind::Punct(Punct::LeftParen) => depth += 1,
                TokenKind::Punct(Punct::RightParen) => depth -= 1,
                _ => {}
            }
            argument.push(token);
        }
        if parameter_count > 0 || !argument.is_empty() {
            arguments.push(argument);
        }
        ensure!(
            arguments.len() == parameter_count,
            location,
            "the macro `{}` has {parameter_count} parameters, but is invoked with {} arguments",
            &self.symbols[name],
            arguments.len()
        );
        Ok(arguments)
    }

    /// Macro-expands `tokens` in isolation: a macro invocation cannot consume the tokens that follow them.
    pub(super) fn expand_tokens(
        &mut self,
        tokens: &[Token],
        location: Location,
    ) -> Result<Vec<Token>> {
        self.count_expanded_tokens(tokens.len(), location)?;
        self.argument_depth += 1;
        ensure!(
            self.argument_depth <= MAX_NESTING,
            location,
            "macro arguments nest deeper than {MAX_NESTING} levels"
        );
        self.pending
            .push(PendingItem::Token(Token::new(TokenKind::End, location)));
        self.pending
            .extend(tokens.iter().rev().copied().map(PendingItem::Token));
        let mut expanded = Vec::with_capacity(tokens.len());
        loop {
            match self.next_expanded()? {
                Token {
                    kind: TokenKind::End,
                    ..
                } => break,
                token => expanded.push(token),
            }
        }
        self.argument_depth -= 1;
        Ok(expanded)
    }

    /// Counts `token_count` tokens toward [`MAX_EXPANDED_TOKENS`].
    pub(super) fn count_expanded_tokens(
        &mut self,
        token_count: usize,
        location: Location,
    ) -> Result<()> {
        self.expanded_token_count += token_count + 1;
        ensure!(
            self.expanded_token_count <= MAX_EXPANDED_TOKENS,
            location,
            "macros expand to more than {MAX_EXPANDED_TOKENS} tokens"
        );
        Ok(())
    }

    fn substitute_arguments(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Token>],
        location: Location,
    ) -> Result<Vec<Token>> {
        let body = &definition.body;
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::with_capacity(body.len());
        // The index in `output` of the left operand of `##`. The operand is empty if its argument is empty.
        let mut operand_start = 0;
        for (index, token) in body
            .iter()
            .enumerate()
            .filter(|(_, token)| !token.is_punct(Punct::Paste))
        {
            let follows_paste = index > 0 && body[index - 1].is_punct(Punct::Paste);
            let precedes_paste = body
                .get(index + 1)
                .is_some_and(|next| next.is_punct(Punct::Paste));
            let literal_token = [Token { location, ..*token }];
            let mut replacement: &[Token] = match definition.get_parameter_index(token) {
                None => &literal_token,
                Some(parameter) if follows_paste || precedes_paste => &arguments[parameter],
                Some(parameter) => match &mut expanded[parameter] {
                    Some(tokens) => tokens,
                    empty => empty.insert(self.expand_tokens(&arguments[parameter], location)?),
                },
            };
            self.count_expanded_tokens(replacement.len(), location)?;
            if !follows_paste {
                operand_start = output.len();
            } else if let ([.., left], [right, rest @ ..]) =
                (&mut output[operand_start..], replacement)
            {
                *left = self.paste_tokens(left.kind, right.kind, location)?;
                replacement = rest;
            }
            output.extend_from_slice(replacement);
        }
        Ok(output)
    }

    fn paste_tokens(
        &mut self,
        left: TokenKind,
        right: TokenKind,
        location: Location,
    ) -> Result<Token> {
        let text = format!(
            "{}{}",
            left.to_text(&self.symbols),
            right.to_text(&self.symbols)
        );
        self.count_expanded_tokens(text.len(), location)?;
        let mut scanner = Scanner::new(text.as_bytes(), self.language.options);
        match [(); 2].map(|()| {
            scanner
                .next_token(&mut self.symbols)
                .map(|token| token.kind)
        }) {
            [Ok(kind), Ok(TokenKind::End)] if kind != TokenKind::End => {
                Ok(Token::new(kind, location))
            }
            _ => bail!(
                location,
                "token pasting produces `{text}`, which is not a single token"
            ),
        }
    }
}
