"""How often phrases occur: in a corpus, in a file of counts, or by infini-gram."""
