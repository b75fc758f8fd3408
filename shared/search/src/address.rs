//! Addresses within a site, which its feeds and its page must agree on. A view's address lies after
//! the `#`, so it needs no rewrite rules and is never sent to the host.

use form_urlencoded::{Serializer, byte_serialize, parse};

use crate::facet::Facet;
use crate::query::{Order, Search};

const ORDERS: [(Order, &str); 3] =
    [(Order::Relevance, "relevancia"), (Order::Newest, "recentes"), (Order::Oldest, "antigas")];

pub fn feed_path(slug: &str, all_types: bool) -> String {
    format!("feeds/{slug}{}.xml", if all_types { ".todos" } else { "" })
}

/// By the subject's slug or its name.
pub fn subject_address(subject: &str) -> String {
    format!("#/tema/{}", encode(subject))
}

pub fn bill_address(id: &str) -> String {
    format!("#/proposicao/{}", encode(id))
}

fn encode(part: &str) -> String {
    byte_serialize(part.as_bytes()).collect()
}

/// The last part of a bill's or a subject's address.
pub fn decode(part: &str) -> String {
    parse(part.as_bytes()).next().map(|(id, _)| id.into_owned()).unwrap_or_default()
}

impl Order {
    pub fn parameter(self) -> &'static str {
        ORDERS[self as usize].1
    }

    pub fn from_parameter(value: &str) -> Self {
        ORDERS.iter().find(|(_, name)| *name == value).map(|(order, _)| *order).unwrap_or_default()
    }
}

impl Search {
    pub fn address(&self) -> String {
        let mut parameters = Serializer::new(String::new());
        parameters.extend_pairs((!self.text.is_empty()).then_some(("q", &self.text)));
        parameters.extend_pairs(self.filters.iter().map(|(facet, value)| (facet.parameter(), value)));
        parameters.extend_pairs(self.all_types.then_some(("todos", "1")));
        parameters.extend_pairs((self.order != Order::default()).then_some(("ordem", self.order.parameter())));
        format!("#/busca?{}", parameters.finish())
    }

    /// From what follows the `?`. Unknown parameters are ignored.
    pub fn from_parameters(parameters: &str) -> Self {
        let mut search = Self::default();
        for (name, value) in parse(parameters.as_bytes()) {
            match &*name {
                "q" => search.text = value.into(),
                "todos" => search.all_types = value == "1",
                "ordem" => search.order = Order::from_parameter(&value),
                _ => search.filters.extend(
                    Facet::ALL.iter().find(|facet| facet.parameter() == name).map(|&facet| (facet, value.into())),
                ),
            }
        }
        search
    }
}
