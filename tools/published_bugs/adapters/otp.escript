%% An adapter for Erlang's zip and erl_tar. Usage: escript otp.escript CALL
-mode(compile).

main([Call]) ->
    logger:set_primary_config(level, none),  % Its warnings would go to stdout.
    ok = io:setopts([binary, {encoding, unicode}]),
    serve(Call).

serve(Call) ->
    case io:get_line("") of
        eof -> ok;
        Line ->
            io:put_chars([json:encode(answer(Call, json:decode(Line))), $\n]),
            serve(Call)
    end.

answer(Call, #{<<"op">> := <<"hello">>}) ->
    Format = case Call of "zip" -> <<"zip">>; "erl_tar" -> <<"tar.gz">> end,
    #{protocol => 1, name => list_to_binary(Call), ops => [<<"archive.extract">>], formats => [Format]};
answer(Call, #{<<"id">> := Id, <<"input">> := Input, <<"store">> := Store}) ->
    try unpack(Call, unicode:characters_to_list(Input), unicode:characters_to_list(Store)) of
        {error, Reason} -> #{id => Id, result => <<"Damaged">>, message => text(Reason)};
        _ -> #{id => Id, result => <<"Ok">>}
    catch
        _:Reason -> #{id => Id, error => text(Reason)}
    end.

unpack("zip", Input, Store) -> zip:extract(Input, [{cwd, Store}]);
unpack("erl_tar", Input, Store) -> erl_tar:extract(Input, [compressed, {cwd, Store}]).

text(Term) -> unicode:characters_to_binary(io_lib:format("~0tP", [Term, 20])).
