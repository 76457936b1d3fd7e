//! Tells which kernel a function is, or is written inside.

use std::collections::BTreeMap;

use foldhash::HashMap;
use regex_lite::Regex;

use crate::input::Sidecar;
use crate::text::demangle;

pub struct Kernels<'a> {
    /// Mangled names.
    pub symbols: Vec<&'a str>,
    by_symbol: HashMap<&'a str, usize>,
    /// By how the mangled names of the lambdas and classes in a kernel begin, after `_ZZ`.
    by_scope: BTreeMap<String, usize>,
}

impl<'a> Kernels<'a> {
    /// The kernels whose demangled name matches any of `patterns`; all if there are none.
    pub fn new(sidecars: &'a [Sidecar], patterns: &[Regex]) -> Self {
        let targets = sidecars
            .iter()
            .flat_map(|sidecar| &sidecar.manifest.targets);
        let code_objects = targets.flat_map(|target| &target.code_objects);
        let mut symbols: Vec<&str> = code_objects
            .flat_map(|object| &object.kernels)
            .map(String::as_str)
            .collect();
        symbols.sort_unstable();
        symbols.dedup();
        let matches = |name: &str| patterns.iter().any(|pattern| pattern.is_match(name));
        symbols.retain(|symbol| patterns.is_empty() || matches(&demangle(symbol)));

        let scope = |symbol: &str| match symbol
            .split('.')
            .next()
            .unwrap_or(symbol)
            .strip_prefix("_Z")
        {
            Some(encoding) => format!("{encoding}E"),
            None => format!("{}{symbol}E", symbol.len()),
        };
        Self {
            by_symbol: symbols.iter().copied().zip(0..).collect(),
            by_scope: symbols
                .iter()
                .map(|symbol| scope(symbol))
                .zip(0..)
                .collect(),
            symbols,
        }
    }

    pub fn owner(&self, symbol: &str) -> Option<usize> {
        self.by_symbol.get(symbol).copied().or_else(|| {
            let local = symbol.strip_prefix("_ZZ")?.trim_start_matches('Z');
            let (scope, &kernel) = self.by_scope.range(..=local.to_owned()).next_back()?;
            local.starts_with(scope).then_some(kernel)
        })
    }
}
