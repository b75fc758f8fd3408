//! The Chamber's types of document.

/// The types that the Chamber gives subjects to. The others are amendments, opinions, requests and
/// the like, which often repeat their parent's summary.
pub const MAIN: [&str; 26] = [
    "AV", "CON", "EMS", "INA", "INC", "MPV", "MSC", "MSG", "MTC", "P.C", "PDC", "PDL", "PEC", "PFC", "PL", "PLP",
    "PLS", "PLV", "PRC", "PRN", "RCP", "REP", "RIC", "SIT", "SUG", "TVR",
];

/// What people call the commoner types. A type's first name is the one shown.
pub const NAMES: [(&str, &str); 30] = [
    ("PL", "Projeto de Lei"),
    ("PL", "Projeto de Lei Ordinária"),
    ("PLP", "Projeto de Lei Complementar"),
    ("PLV", "Projeto de Lei de Conversão"),
    ("PEC", "Proposta de Emenda à Constituição"),
    ("PEC", "Proposta de Emenda Constitucional"),
    ("MPV", "Medida Provisória"),
    ("MPV", "MP"),
    ("PDL", "Projeto de Decreto Legislativo"),
    ("PDC", "Projeto de Decreto Legislativo"),
    ("PRC", "Projeto de Resolução"),
    ("PFC", "Proposta de Fiscalização e Controle"),
    ("INC", "Indicação"),
    ("MSC", "Mensagem"),
    ("RIC", "Requerimento de Informação"),
    ("RIC", "Requerimento de Informações"),
    ("RCP", "Requerimento de Instituição de CPI"),
    ("REQ", "Requerimento"),
    ("REC", "Recurso"),
    ("REP", "Representação"),
    ("SUG", "Sugestão"),
    ("CON", "Consulta"),
    ("TVR", "Ato de Concessão de Rádio e Televisão"),
    ("EMC", "Emenda na Comissão"),
    ("EMP", "Emenda de Plenário"),
    ("EMS", "Emenda/Substitutivo do Senado"),
    ("SBT", "Substitutivo"),
    ("PRL", "Parecer do Relator"),
    ("PAR", "Parecer de Comissão"),
    ("RDF", "Redação Final"),
];

pub fn full_name(kind: &str) -> Option<&'static str> {
    NAMES.iter().find(|(abbreviation, _)| *abbreviation == kind).map(|(_, name)| *name)
}
