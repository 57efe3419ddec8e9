ptxemu_part_test(checkers USES ptxemu)
