ptxemu_part_test(inspect USES ptxemu)
