//! The preprocessor, which turns source bytes into macro-expanded tokens and determines the shader's [`Language`].

mod dialect;
mod expression;
mod macros;
mod scanner;

use crate::diagnostic::{Location, Log, Result, bail, ensure};
use crate::extension::Extensions;
use crate::include::{Includes, TreePath};
use crate::language::Language;
use crate::leniency::Leniency;
use crate::limit::{MAX_NESTING, MAX_TOKENS};
use crate::options::Options;
use crate::token::{Punct, Symbol, Symbols, Token, TokenKind};
use expression::Evaluator;
use foldhash::HashMap;
use macros::{Macro, PendingItem};
use scanner::Scanner;
pub use scanner::truncate_at_terminator;
use std::rc::Rc;
use vitriol_ir::Stage;
use vitriol_options::ShaderOptions;

/// Included text counts toward the macro expansion limit at one token per this many bytes.
const BYTES_PER_TOKEN: usize = 4;

pub(crate) struct Preprocessed {
    /// Ends with [`TokenKind::End`].
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
    pub language: Language,
    /// `#pragma STDGL invariant(all)`.
    pub all_invariant: bool,
}

pub(crate) fn preprocess(
    source: &[u8],
    stage: Stage,
    options: &Options,
    leniency: Leniency,
    includes: Includes,
    log: &mut Log,
) -> Result<Preprocessed> {
    let mut symbols = Symbols::default();
    let mut preprocessor = Preprocessor {
        scanner: Scanner::new(source, leniency.options),
        options,
        min_version: leniency.min_version,
        includes,
        include_stack: Vec::new(),
        log,
        line_macro: symbols.intern("__LINE__"),
        file_macro: symbols.intern("__FILE__"),
        symbols,
        language: Language {
            version: 0,
            es: false,
            compatibility: false,
            stage,
            extensions: Extensions::empty(),
            options: leniency.options,
        },
        macros: HashMap::default(),
        pending: Vec::new(),
        conditionals: Vec::new(),
        argument_depth: 0,
        expanded_token_count: 0,
        brace_depth: 0,
        is_at_line_start: true,
        is_in_condition: false,
        has_version: false,
        has_code: false,
        all_invariant: false,
    };
    let mut tokens: Vec<Token> = Vec::new();
    while tokens
        .last()
        .is_none_or(|token| token.kind != TokenKind::End)
    {
        let token = preprocessor.next_expanded()?;
        preprocessor.brace_depth += i64::from(token.is_punct(Punct::LeftBrace))
            - i64::from(token.is_punct(Punct::RightBrace));
        ensure!(
            tokens.len() < MAX_TOKENS,
            token.location,
            "the shader has more than {MAX_TOKENS} tokens"
        );
        tokens.push(token);
        preprocessor.has_code = true;
    }
    let Preprocessor {
        symbols,
        mut language,
        all_invariant,
        ..
    } = preprocessor;
    language.extensions = language.extensions.with_implied();
    Ok(Preprocessed {
        tokens,
        symbols,
        language,
        all_invariant,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum BranchState {
    /// The current group is compiled.
    Taken,
    /// No group was taken so far.
    NotYetTaken,
    /// An earlier group was taken.
    AlreadyTaken,
    /// The whole conditional is inside a skipped group.
    Skipped,
}

struct Conditional {
    branch: BranchState,
    has_else: bool,
    location: Location,
}

struct Preprocessor<'a> {
    scanner: Scanner<'a>,
    options: &'a Options,
    /// See [`Leniency::min_version`].
    min_version: u16,
    includes: Includes<'a>,
    /// For each active `#include`: the suspended scanner of the including text, and the path of the included string.
    include_stack: Vec<(Scanner<'a>, &'a TreePath)>,
    log: &'a mut Log,
    symbols: Symbols,
    line_macro: Symbol,
    file_macro: Symbol,
    language: Language,
    macros: HashMap<Symbol, Rc<Macro>>,
    /// A stack of items that are read before the source.
    pending: Vec<PendingItem>,
    conditionals: Vec<Conditional>,
    /// The current nesting depth of macro argument expansion.
    argument_depth: usize,
    /// The number of tokens that macro expansion has processed.
    expanded_token_count: usize,
    brace_depth: i64,
    is_at_line_start: bool,
    is_in_condition: bool,
    has_version: bool,
    has_code: bool,
    all_invariant: bool,
}

impl Preprocessor<'_> {
    fn has_option(&self, option: ShaderOptions) -> bool {
        self.language.options.contains(option)
    }

    fn is_skipping(&self) -> bool {
        self.conditionals
            .last()
            .is_some_and(|conditional| conditional.branch != BranchState::Taken)
    }

    /// Returns the next source token outside skipped groups, and processes the directives before it.
    fn next_from_source(&mut self) -> Result<Token> {
        loop {
            let token = self.scanner.next_token(&mut self.symbols)?;
            match token.kind {
                TokenKind::Newline => self.is_at_line_start = true,
                TokenKind::Punct(Punct::Hash) if self.is_at_line_start => {
                    self.handle_directive(token.location)?
                }
                TokenKind::End if self.leave_include() => {}
                TokenKind::End if !self.conditionals.is_empty() => {
                    bail!(
                        self.conditionals[0].location,
                        "unterminated #if: missing #endif"
                    )
                }
                _ => {
                    self.is_at_line_start = false;
                    if !self.is_skipping() {
                        self.apply_default_version(token.location)?;
                        return Ok(token);
                    }
                }
            }
        }
    }

    fn handle_directive(&mut self, location: Location) -> Result<()> {
        let mut tokens: Vec<Token> = Vec::new();
        let has_include_extension = self
            .language
            .extensions
            .contains(Extensions::ARB_SHADING_LANGUAGE_INCLUDE);
        loop {
            let follows_include =
                matches!(tokens[..], [name] if name.kind.to_text(&self.symbols) == "include");
            let path = if has_include_extension {
                self.scanner.scan_path(&mut self.symbols, follows_include)?
            } else {
                None
            };
            match path.map_or_else(|| self.scanner.next_token(&mut self.symbols), Ok)? {
                Token {
                    kind: TokenKind::Newline | TokenKind::End,
                    ..
                } => break,
                token => tokens.push(token),
            }
        }
        let Some((name, line)) = tokens.split_first() else {
            return self.apply_default_version(location);
        };
        let name = name.kind.to_text(&self.symbols).into_owned();
        if name != "version" {
            self.apply_default_version(location)?;
        }
        match name.as_str() {
            "if" | "ifdef" | "ifndef" => {
                let branch = if self.is_skipping() {
                    BranchState::Skipped
                } else {
                    self.evaluate_condition(&name, line, location)?
                };
                self.conditionals.push(Conditional {
                    branch,
                    has_else: false,
                    location,
                });
                Ok(())
            }
            "elif" | "else" | "endif" => self.continue_conditional(&name, line, location),
            _ if self.is_skipping() => Ok(()),
            "define" => self.handle_define(line, location),
            "undef" => self.handle_undef(line, location),
            "version" => self.handle_version(line, location),
            "extension" => self.handle_extension(line, location),
            "pragma" => self.handle_pragma(line, location),
            "line" => self.handle_line(line, location),
            "include" if has_include_extension => self.handle_include(line, location),
            "error" => {
                let spell = |token: &Token| {
                    [" ", ""][usize::from(!token.follows_space)].to_owned()
                        + &token.kind.to_text(&self.symbols)
                };
                bail!(
                    location,
                    "#error{}",
                    line.iter().map(spell).collect::<String>()
                )
            }
            _ => bail!(location, "unknown directive `#{name}`"),
        }
    }

    fn handle_include(&mut self, line: &[Token], location: Location) -> Result<()> {
        let [
            Token {
                kind: TokenKind::Path(quoted),
                ..
            },
        ] = self.expand_tokens(line, location)?[..]
        else {
            bail!(
                location,
                "#include requires one path in quotes or angle brackets"
            )
        };
        let quoted = &self.symbols[quoted];
        let includer_path = self
            .include_stack
            .last()
            .filter(|_| quoted.starts_with('"'))
            .map(|includer| includer.1);
        let Some((path, text)) = self
            .includes
            .resolve_path(&quoted.as_bytes()[1..quoted.len() - 1], includer_path)
        else {
            bail!(
                location,
                "no named string matches the include path {quoted}"
            )
        };
        ensure!(
            self.include_stack.len() < MAX_NESTING,
            location,
            "#include nests deeper than {MAX_NESTING} levels"
        );
        self.count_expanded_tokens(text.len() / BYTES_PER_TOKEN, location)?;
        self.include_stack.push((
            std::mem::replace(&mut self.scanner, Scanner::new(text, self.language.options)),
            path,
        ));
        Ok(())
    }

    /// Resumes scanning the including text. Returns false if no `#include` is active.
    fn leave_include(&mut self) -> bool {
        let Some((scanner, _)) = self.include_stack.pop() else {
            return false;
        };
        self.scanner = scanner;
        self.is_at_line_start = true;
        true
    }

    fn continue_conditional(
        &mut self,
        name: &str,
        line: &[Token],
        location: Location,
    ) -> Result<()> {
        let Some(mut conditional) = self.conditionals.pop() else {
            bail!(location, "#{name} without #if")
        };
        if name != "elif" && conditional.branch != BranchState::Skipped {
            self.expect_end_of_directive(line)?;
        }
        if name != "endif" {
            ensure!(!conditional.has_else, location, "#{name} after #else");
            conditional.has_else = name == "else";
            conditional.branch = match conditional.branch {
                BranchState::NotYetTaken if conditional.has_else => BranchState::Taken,
                BranchState::NotYetTaken => self.evaluate_condition(name, line, location)?,
                BranchState::Taken | BranchState::AlreadyTaken => BranchState::AlreadyTaken,
                BranchState::Skipped => BranchState::Skipped,
            };
            self.conditionals.push(conditional);
        }
        Ok(())
    }

    fn evaluate_condition(
        &mut self,
        directive: &str,
        line: &[Token],
        location: Location,
    ) -> Result<BranchState> {
        let is_true = if let "ifdef" | "ifndef" = directive {
            let [
                Token {
                    kind: TokenKind::Identifier(name),
                    ..
                },
                rest @ ..,
            ] = line
            else {
                bail!(location, "expected a macro name after #{directive}")
            };
            self.expect_end_of_directive(rest)?;
            self.is_defined(*name) == (directive == "ifdef")
        } else {
            self.is_in_condition = true;
            let tokens = self.expand_tokens(line, location)?;
            self.is_in_condition = false;
            let allows_undefined = !self.language.es;
            let mut evaluator = Evaluator {
                tokens: &tokens,
                symbols: &self.symbols,
                location,
                allows_undefined,
            };
            let value = evaluator.evaluate_expression()?;
            self.expect_end_of_directive(evaluator.tokens)?;
            value != 0
        };
        Ok(if is_true {
            BranchState::Taken
        } else {
            BranchState::NotYetTaken
        })
    }

    fn handle_line(&mut self, line: &[Token], location: Location) -> Result<()> {
        let tokens = self.expand_tokens(line, location)?;
        let mut evaluator = Evaluator {
            tokens: &tokens,
            symbols: &self.symbols,
            location,
            allows_undefined: false,
        };
        // Before GLSL 3.30, the number applies to the directive's line instead of the next line.
        let offset = u32::from(!self.language.is_version_at_least(330, 100));
        self.scanner.line = (evaluator.evaluate_expression()? as u32).wrapping_add(offset);
        if let [
            Token {
                kind: TokenKind::Path(_),
                ..
            },
        ] = evaluator.tokens
        {
            // A path does not change the source string number in the info log and `__FILE__`.
            return Ok(());
        } else if !evaluator.tokens.is_empty() {
            self.scanner.source = evaluator.evaluate_expression()? as u32;
        }
        self.expect_end_of_directive(evaluator.tokens)
    }

    fn expect_end_of_directive(&self, rest: &[Token]) -> Result<()> {
        match rest.first() {
            Some(_) if self.has_option(ShaderOptions::ALLOW_EXTRA_DIRECTIVE_TOKENS) => Ok(()),
            Some(token) => bail!(
                token.location,
                "unexpected `{}` after a directive",
                token.kind.to_text(&self.symbols)
            ),
            None => Ok(()),
        }
    }
}
