// The parts of wit/plugin.wit that the helper uses, as componentize-js spells them.

declare module "toolbay:plugin/host@0.1.0" {
  export type Level = "debug" | "info" | "warning" | "error";
  export type Failure = { code: string; message: string; details?: string; hint?: string };
  export type Connection = { name: string; url: string; authType: string; token?: string };

  /** Each method throws an error whose `payload` is a `Failure`. */
  export interface Store {
    get(key: string): string | undefined;
    set(key: string, value: string): void;
    delete(key: string): void;
    keys(prefix: string, after?: string): string[];
    swap(key: string, expected?: string, value?: string): boolean;
  }

  export interface AppContext {
    requestId: string;
    caller: { subject: string; scopes: string[] };
    client: string;
    timeLeftMs: bigint;
    settings: string;
    connections: Connection[];
    ext: Store;
    extra: string;
  }

  export function log(level: Level, message: string): void;
  export function progress(done: number, total?: number, message?: string): void;
}
