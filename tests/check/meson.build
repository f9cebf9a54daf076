suites += {'check': files('../driver/common.c', 'in_order.c', 'options.c')}
