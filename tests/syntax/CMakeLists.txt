ptxemu_part_test(syntax USES ptxemu_syntax)
