ptxemu_part(engine USES ptxemu_lower ptxemu_semantics TBB::tbb)
