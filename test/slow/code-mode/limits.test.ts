import { describeCases } from '../../support/cases.ts'

describeCases('limits.json')
