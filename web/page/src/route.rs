//! The views' addresses. They lie after the `#`, so the site works under any path.

use gloo::utils::window;
use temario_search::address::decode;
use temario_search::query::Search;

use crate::data::has_bills;

/// Another program, so not a view of this one.
pub const DESK: &str = "?mesa";
pub const HOME: &str = "#/";
pub const OVERVIEW: &str = "#/panorama";
pub const DATA: &str = "#/dados";
pub const ABOUT: &str = "#/sobre";
pub const DIAGNOSTICS: &str = "#/diagnostico";

#[derive(Clone, PartialEq)]
pub enum View {
    Home,
    Search,
    Bill(String),
    Subject(String),
    Overview,
    Data,
    About,
    Diagnostics,
}

/// A view stays on screen while only the rest changes.
#[derive(Clone, PartialEq)]
pub struct Route {
    pub view: View,
    pub search: Search,
    /// From 1.
    pub page: usize,
}

impl Route {
    pub fn current() -> Self {
        let hash = window().location().hash().unwrap_or_default();
        let (path, parameters) = hash.split_once('?').unwrap_or((&hash, ""));
        let view = match (path, path.rsplit_once('/')) {
            (ABOUT, _) => View::About,
            (DIAGNOSTICS, _) => View::Diagnostics,
            _ if !has_bills() => View::Home,
            ("#/busca", _) => View::Search,
            (OVERVIEW, _) => View::Overview,
            (DATA, _) => View::Data,
            (_, Some(("#/proposicao", id))) => View::Bill(decode(id)),
            (_, Some(("#/tema", subject))) => View::Subject(decode(subject)),
            _ => View::Home,
        };
        let page = parameters.split('&').find_map(|parameter| parameter.strip_prefix("pagina=")?.parse().ok());
        Self { view, search: Search::from_parameters(parameters), page: page.unwrap_or(1).clamp(1, 10_000_000) }
    }
}

pub fn go(address: &str) {
    _ = window().location().set_hash(address);
}
