"""The data that everything else shares: formats, the protocol, requirements, cases, outcomes and results."""
