//! What a script has set: each name with all the values that it may have. A copy shares the table until
//! one of them changes.
//!
//! Whatever else a shell keeps by name is in the same table, under a key that no variable can have,
//! such as `function build`. So it too follows branches and subshells.

use std::collections::BTreeMap;
use std::rc::Rc;

/// A variable that may have more values than this may have any.
const MAX_VALUES: usize = 8;

#[derive(Clone, PartialEq)]
pub enum Value {
    /// A plain variable is an array of one. They may have holes.
    Words(Rc<[String]>),
    Unset,
    /// As it was before the script.
    Inherited,
    /// Set in a way that is not modelled.
    Lost,
}

impl Value {
    pub fn of(text: impl Into<String>) -> Self {
        Self::Words(Rc::new([text.into()]))
    }
}

#[derive(Clone, PartialEq)]
pub struct Variable {
    /// Likeliest first, and never none.
    pub values: Vec<Value>,
    /// Whether it is surely in the environment.
    pub is_exported: bool,
    /// Whether it may be read-only, or have an attribute that changes what is assigned to it.
    pub has_attribute: bool,
    /// Whether every way through the script has put it in the table.
    pub is_listed: bool,
}

impl Variable {
    pub fn new(value: Value) -> Self {
        Self { values: vec![value], is_exported: false, has_attribute: false, is_listed: true }
    }

    pub fn add(&mut self, value: Value) {
        let value =
            if self.values.len() < MAX_VALUES || self.values.contains(&value) { value } else { Value::Lost };
        if !self.values.contains(&value) {
            self.values.push(value);
        }
    }

    /// What is true of it whether it is `self` or `other`.
    pub fn or(mut self, other: Self) -> Self {
        other.values.into_iter().for_each(|value| self.add(value));
        self.is_exported &= other.is_exported;
        self.has_attribute |= other.has_attribute;
        self.is_listed &= other.is_listed;
        self
    }

    /// Each value that the script gave it.
    pub fn words(&self) -> impl Iterator<Item = &[String]> {
        self.values
            .iter()
            .filter_map(|value| if let Value::Words(words) = value { Some(&**words) } else { None })
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Variables(Rc<BTreeMap<Rc<str>, Rc<Variable>>>);

impl Variables {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether it has more than the shell's notes on folders.
    pub fn has_own(&self) -> bool {
        self.0.keys().any(|key| {
            &**key != "OLDPWD"
                && (!key.contains(' ') || key.starts_with("function ") || key.starts_with("alias "))
        })
    }

    /// The likeliest value that the script gave it.
    pub fn get(&self, name: &str) -> Option<&[String]> {
        self.0.get(name)?.words().next()
    }

    pub fn variable(&self, name: &str) -> Variable {
        let unlisted = || Variable { is_listed: false, ..Variable::new(Value::Inherited) };
        self.0.get(name).map_or_else(unlisted, |variable| Variable::clone(variable))
    }

    /// Sets it for the program that is about to start.
    pub fn set(&mut self, name: &str, values: Vec<String>) {
        self.put(name, Variable { is_exported: true, ..Variable::new(Value::Words(values.into())) });
    }

    pub fn put(&mut self, name: &str, variable: Variable) {
        let table = Rc::make_mut(&mut self.0);
        match variable.values == [Value::Inherited] && !variable.has_attribute {
            true => table.remove(name),
            false => table.insert(name.into(), Rc::new(variable)),
        };
    }

    /// Gives it one more value that it may have.
    pub fn add(&mut self, name: &str, value: Value) {
        let mut variable = self.variable(name);
        variable.add(value);
        self.put(name, variable);
    }

    /// Removes the keys that start with `prefix`, and gives the rest of each with what it held.
    pub fn take_all(&mut self, prefix: &str) -> Vec<(String, Variable)> {
        let named = |(key, variable): (&Rc<str>, &Rc<Variable>)| {
            Some((key.strip_prefix(prefix)?.to_owned(), Variable::clone(variable)))
        };
        let taken: Vec<_> = self.0.iter().filter_map(named).collect();
        if !taken.is_empty() {
            Rc::make_mut(&mut self.0).retain(|key, _| !key.starts_with(prefix));
        }
        taken
    }

    /// Makes these what holds after either of two ways through the script.
    pub fn join(&mut self, other: &Self) {
        if Rc::ptr_eq(&self.0, &other.0) {
            return;
        }
        let own = self.clone();
        for name in own.0.keys().chain(other.0.keys().filter(|name| !own.has(name))) {
            if own.0.get(name) != other.0.get(name) {
                self.put(name, own.variable(name).or(other.variable(name)));
            }
        }
    }

    /// Code that is not seen may have set any of the script's variables.
    pub fn lose_all(&mut self) {
        for name in self.clone().0.keys().filter(|name| !name.contains(' ')) {
            self.add(name, Value::Lost);
        }
    }

    /// What a new shell starts with. A wrapper such as `sudo` may keep even exported variables from it.
    pub fn inherit(&mut self, has_environment: bool) {
        for (name, variable) in std::mem::take(self).0.iter() {
            let mut variable = Variable { has_attribute: false, ..Variable::clone(variable) };
            match &**name {
                "@" | "0" if variable.is_exported => variable.is_exported = false,
                "@" | "0" | "IFS" | "PWD" => continue,
                _ if name.contains(' ') && !name.starts_with("function ") => continue,
                _ if variable.is_exported && has_environment && variable.words().all(|it| it.len() == 1) => {}
                _ => variable.add(Value::Lost),
            }
            self.put(name, variable);
        }
    }
}
