ptxemu_part_test(bounds USES ptxemu)
