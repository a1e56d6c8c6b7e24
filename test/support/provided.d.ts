import "vitest";

declare module "vitest" {
  export interface ProvidedContext {
    postgresUrl: string | undefined;
    mongoUrl: string | undefined;
    logicalPostgresUrl: string | undefined;
    replicaSetUrl: string | undefined;
    mariadbUrl: string | undefined;
    mysqlUrl: string | undefined;
  }
}
